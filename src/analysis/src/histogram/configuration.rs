//! What a Paraver configuration asks for. `docs/histogram.md` lists the subset; anything else is refused by name.

use std::path::PathBuf;

use kymo_trace::At;

use super::bins::Bins;
use super::sections::{Result, Section, Setting, sections};
use crate::replay::template::Template;

/// Every burst passes through all of them.
const MAX_WINDOWS: usize = 256;
/// A limit on values or lengths beyond this one limits nothing.
const NO_LIMIT: f64 = 1e18;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum OfState {
    AsIs,
    Useful,
    Given(Vec<f64>),
}

/// Of the time between two events.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum OfEvents {
    Last,
    Next,
    Interval,
    /// With its factor.
    Rate(f64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operation {
    Product,
    Difference,
}

#[derive(Clone, Debug)]
pub(super) enum Source {
    States(OfState),
    /// The types that it sees, in order, unless it sees all.
    Events(OfEvents, Option<Vec<u32>>),
    /// Two earlier windows, each with its factor.
    Composed(Operation, [(usize, f64); 2]),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Compose {
    Sign,
    Stacked,
}

#[derive(Clone, Debug)]
pub(super) struct Window {
    pub source: Source,
    pub compose: Vec<Compose>,
    /// In nanoseconds.
    pub unit: f64,
    /// Whether it is drawn with a colour for each value, rather than a gradient.
    pub has_codes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Statistic {
    Time,
    SumBursts,
}

pub struct Configuration {
    pub(super) path: PathBuf,
    /// Those that the table needs, each after its parts.
    pub(super) windows: Vec<Window>,
    pub(super) control: usize,
    pub(super) data: usize,
    pub(super) statistic: Statistic,
    /// If the range is to come from the data, this is only for a trace that has none.
    pub(super) bins: Bins,
    pub(super) takes_range_from_data: bool,
}

fn single(section: &Section<'_>) -> Result<Source> {
    use {OfEvents::*, OfState::*};
    let selected = section.require("window_selected_functions")?;
    let pick = |what: &str| selected.pairs().find(|(own, _)| own.eq_ignore_ascii_case(what)).map(|(_, name)| name);
    let name = pick("thread").ok_or_else(|| selected.fault("window_selected_functions lacks {thread, FUNCTION}"))?;
    let module = |key, start: &str| {
        let found = section.all(key).rev().find_map(|setting| setting.after(start));
        found.ok_or_else(|| section.title.fault(format!("this section lacks {key} {start}")))
    };
    let parameters = || module("window_semantic_module", &format!("thread {name}"))?.counted::<f64>(1);
    let of_events = |function| Source::Events(function, None);
    let functions = [
        ("State As Is", Source::States(AsIs)),
        ("Useful", Source::States(Useful)),
        ("Given State", Source::States(Given(Vec::new()))),
        ("Last Evt Val", of_events(Last)),
        ("Next Evt Val", of_events(Next)),
        ("Int. Between Evt", of_events(Interval)),
        ("Avg Next Evt Val", of_events(Rate(1.0))),
    ];
    let function = match selected.choose(name, &functions)? {
        Source::States(Given(_)) => return Ok(Source::States(Given(parameters()?))),
        Source::Events(Rate(one), _) => Rate(parameters()?.first().copied().unwrap_or(one)),
        Source::Events(function, _) => function,
        other => return Ok(other),
    };
    let filter = |what| format!("{what}, {}", pick(what).unwrap_or("All"));
    selected.choose(&filter("evt_value"), &[("evt_value, All", ())])?;
    if !selected.choose(&filter("evt_type"), &[("evt_type, All", false), ("evt_type, =", true)])? {
        return Ok(of_events(function));
    }
    let mut kinds = module("window_filter_module", "evt_type")?.counted(0)?;
    kinds.sort_unstable();
    Ok(Source::Events(function, Some(kinds)))
}

/// Its parts are still named by their ids.
fn composed(section: &Section<'_>) -> Result<Source> {
    let operation = section.require("window_operation")?;
    let operations = [("product", Operation::Product), ("substract", Operation::Difference)];
    let ids: [usize; 2] = section.require("window_identifiers")?.numbers()?;
    let factors = section.get("window_factors").map_or(Ok([1.0; 2]), |factors| factors.numbers())?;
    Ok(Source::Composed(operation.choose(operation.value, &operations)?, [0, 1].map(|part| (ids[part], factors[part]))))
}

fn window(section: &Section<'_>) -> Result<Window> {
    section.choose("window_level", &[("thread", ())])?;
    if let Some(some) = section.all("window_object").find(|objects| !objects.value.to_lowercase().contains("all")) {
        return Err(some.refusal(some.value, "only All"));
    }
    let mut compose = Vec::new();
    if let Some(setting) = section.get("window_compose_functions") {
        let functions = [("As Is", None), ("Sign", Some(Compose::Sign)), ("Stacked Val", Some(Compose::Stacked))];
        // Those of other levels have no effect on threads, and the order of these has none on the result.
        for (level, name) in setting.pairs() {
            if level.eq_ignore_ascii_case("compose_thread") || level.to_ascii_lowercase().contains("topcompose") {
                compose.extend(setting.choose(name, &functions)?);
            }
        }
    }
    let is_composed = section.choose("window_type", &[("single", false), ("composed", true)])?;
    Ok(Window {
        source: if is_composed { composed(section)? } else { single(section)? },
        compose,
        unit: section.choose("window_units", &[("Nanoseconds", 1.0), ("Microseconds", 1e3)])?,
        has_codes: section.get("window_color_mode").is_none_or(|mode| !mode.value.to_lowercase().contains("gradient")),
    })
}

#[derive(Clone, Copy)]
enum Visit {
    NotYet,
    Going,
    Placed(usize),
}

/// Puts the windows that are needed in the order in which they can be computed.
#[derive(Default)]
struct Ordering<'a> {
    declared: Vec<(usize, Setting<'a>, Window, Visit)>,
    placed: Vec<Window>,
}

impl<'a> Ordering<'a> {
    fn declare(&mut self, section: &Section<'a>) -> Result<()> {
        let [id] = section.get("window_id").map_or(Ok([self.declared.len() + 1]), |id| id.numbers())?;
        if self.declared.len() == MAX_WINDOWS {
            return Err(format!("it is past the limit of {MAX_WINDOWS} windows"));
        }
        if self.declared.iter().any(|(other, ..)| *other == id) {
            return Err(section.title.fault(format!("another window already has the id {id}")));
        }
        self.declared.push((
            id,
            section.get("window_identifiers").unwrap_or(section.title),
            window(section)?,
            Visit::NotYet,
        ));
        Ok(())
    }

    fn place(&mut self, id: usize, user: Setting<'_>) -> Result<usize> {
        let found = self.declared.iter().position(|(own, ..)| *own == id);
        let found = found.ok_or_else(|| user.fault(format!("there is no window {id}")))?;
        let (_, identifiers, mut window, visit) = self.declared[found].clone();
        match visit {
            Visit::Placed(place) => return Ok(place),
            Visit::Going => return Err(user.fault(format!("windows form a cycle: window {id} is a part of itself"))),
            Visit::NotYet => self.declared[found].3 = Visit::Going,
        }
        if let Source::Composed(_, parts) = &mut window.source {
            for (part, _) in parts {
                *part = self.place(*part, identifiers)?;
            }
        }
        self.declared[found].3 = Visit::Placed(self.placed.len());
        self.placed.push(window);
        Ok(self.placed.len() - 1)
    }
}

fn refuse_other_tables(table: &Section<'_>) -> Result<()> {
    if let Some(third) = table.starting_with("Analyzer2D.3D") {
        return Err(third.refusal("3D", "only tables of two dimensions"));
    }
    table.choose("Analyzer2D.AnalysisLimits", &[("Alltrace", ())])?;
    table.choose("Analyzer2D.HorizVert", &[("Horizontal", ())])?;
    // They are the least and the most of values and of lengths that count.
    let Some(limits) = table.get("Analyzer2D.Parameters") else { return Ok(()) };
    let limits_something = |(place, word): &(usize, &str)| {
        word.parse::<f64>().is_ok_and(|limit| if place % 2 == 0 { limit > 0.0 } else { limit < NO_LIMIT })
    };
    let found = limits.words().skip(1).enumerate().find(limits_something);
    found.map_or(Ok(()), |(_, limit)| Err(limits.refusal(limit, "only tables without such limits")))
}

impl Configuration {
    pub fn read(template: &Template) -> kymo_trace::Result<Self> {
        Self::parse(template).at(&template.path)
    }

    fn parse(template: &Template) -> Result<Self> {
        let (mut ordering, mut table) = (Ordering::default(), None);
        for section in sections(&template.text)? {
            match (section.title.after("NEW DISPLAYING WINDOW"), section.title.after("NEW ANALYZER2D"), &table) {
                (Some(_), ..) => ordering.declare(&section)?,
                (_, Some(_), None) => table = Some(section),
                (_, Some(_), _) => return Err(section.title.refusal("a second ANALYZER2D", "one table in a file")),
                _ => return Err(section.title.refusal(section.title.value, "NEW DISPLAYING WINDOW, NEW ANALYZER2D")),
            }
        }
        let table = table.ok_or(match ordering.declared.is_empty() {
            true => "it is not a Paraver configuration: it has no window and no table (< NEW ANALYZER2D >)",
            false => "it has only timelines, and no table (< NEW ANALYZER2D >)",
        })?;
        refuse_other_tables(&table)?;
        let statistic = table.require("Analyzer2D.Statistic")?;
        let statistics = [("Time", Statistic::Time), ("Sum bursts", Statistic::SumBursts)];
        let statistic = statistic.choose(statistic.value, &statistics)?;
        let mut place = |setting: Setting<'_>| ordering.place(setting.numbers::<_, 1>()?[0], setting);
        let control = place(table.require("Analyzer2D.ControlWindow")?)?;
        let data = table.get("Analyzer2D.DataWindow").map_or(Ok(control), place)?;
        let takes_range_from_data = table.choose("Analyzer2D.ComputeYScale", &[("False", false), ("True", true)])?;
        let number = |key| table.require(&format!("Analyzer2D.{key}"))?.numbers().map(|[number]| number);
        let stated = || Bins::new(number("Minimum")?, number("Maximum")?, number("Delta")?);
        let bins = if takes_range_from_data { stated().or_else(|_| Bins::new(1.0, 1.0, 1.0)) } else { stated() }?;
        let (path, windows) = (template.path.clone(), ordering.placed);
        Ok(Self { path, windows, control, data, statistic, bins, takes_range_from_data })
    }
}
