//! Finds the part of a trace that a user asks for. Where several limits are given, all of them hold.

use std::fmt::Display;
use std::num::NonZeroU64;

use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;

use super::selection::{Ranks, Selection, Window};
use crate::paraver::interest;
use crate::{Consumer, Error, Event, NameId, Process, Result, Thread, Trace, What};

const UNITS: [(&str, u64); 7] = [
    ("", 1),
    ("ns", 1),
    ("us", 1_000),
    ("ms", 1_000_000),
    ("s", 1_000_000_000),
    ("min", 60_000_000_000),
    ("h", 3_600_000_000_000),
];

/// A time such as `1.5s` or `200ms`. A bare number is nanoseconds already.
pub fn nanoseconds(text: &str) -> std::result::Result<u64, String> {
    let text = text.trim().to_lowercase().replace(['µ', 'μ'], "u");
    let (number, unit) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
    let scale = UNITS.iter().find(|(name, _)| *name == unit).map(|&(_, scale)| Decimal::from(scale));
    let number = number.trim().parse().or_else(|_| Decimal::from_scientific(number.trim())).ok();
    if unit.is_empty() && number.is_some_and(|number| !number.is_integer()) {
        return Err("a bare number is whole nanoseconds; for seconds add `s`".into());
    }
    let time = number.zip(scale).and_then(|(number, scale)| number.checked_mul(scale)?.round().to_u64());
    time.ok_or("a time looks like 1.5s or 200ms: a number from 0, and one of ns, us, ms, s, min and h".into())
}

/// Times count from the trace's start.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The region of interest, or without marks the time between `MPI_Init` and `MPI_Finalize`.
    pub interest: bool,
    pub from: Option<u64>,
    pub to: Option<u64>,
    pub region: Option<String>,
    /// Which of the region's calls on each thread, from 1. Those inside another don't count.
    pub instance: Option<NonZeroU64>,
    pub ranks: Option<Ranks>,
}

impl Request {
    /// Asking for nothing is asking for the region of interest, which must then be marked.
    pub fn resolve(&self, trace: &Trace) -> Result<Selection> {
        let whole = Window { from: 0, to: trace.duration };
        let mut selection = Selection { window: whole, is_marked: false, ranks: self.ranks.clone() };
        if let Some(rank) = self.ranks.as_ref().map(Ranks::last).filter(|&last| last >= trace.tasks()) {
            let last = trace.tasks().saturating_sub(1);
            return Err(trace.refusal(format_args!("it has no rank {rank}: they go from 0 to {last}")));
        }
        let is_limited = self.from.is_some() || self.to.is_some() || self.region.is_some();
        let mut limits = Vec::new();
        if self.interest || !(is_limited || self.ranks.is_some()) {
            let marked = marked(trace)?;
            selection.is_marked = marked.is_some() && !is_limited;
            let found = if marked.is_none() && self.interest { between_init_and_finalize(trace)? } else { marked };
            limits.push(("the region of interest".into(), found.ok_or_else(|| self.no_interest(trace))?));
        }
        if let Some(name) = &self.region {
            limits.push((format!("the region {name:?}"), self.span_of(name, trace, &selection)?));
        }
        let (from, to) = (self.from.unwrap_or(0), self.to.unwrap_or(u64::MAX));
        let narrow = |window: Window, (_, limit): &(String, Window)| Window {
            from: window.from.max(limit.from),
            to: window.to.min(limit.to),
        };
        selection.window = limits.iter().fold(Window { from, to: to.min(whole.to) }, narrow);
        if selection.window.from >= selection.window.to && selection.window != whole {
            let known: String = (limits.iter())
                .map(|(what, Window { from, to })| format!(", and {what} goes from {from} ns to {to} ns"))
                .collect();
            return Err(trace.refusal(format_args!("the cut would be empty: the trace lasts {} ns{known}", whole.to)));
        }
        Ok(selection)
    }

    fn no_interest(&self, trace: &Trace) -> Error {
        let hint = match self.interest {
            true => ", and it has no MPI_Init",
            false => "; --roi then takes the time between MPI_Init and MPI_Finalize",
        };
        trace.refusal(format_args!(
            "it has no region of interest: tracing is never switched off and on again{hint}. \
             --from, --to, --region and --ranks pick other parts"
        ))
    }

    fn span_of(&self, name: &str, trace: &Trace, selection: &Selection) -> Result<Window> {
        let is_wanted: Vec<bool> = trace.names.iter().map(|known| known.text == name).collect();
        let finder = || Finder { is_wanted: &is_wanted, instance: self.instance, selection, span: None, most: 0 };
        let finders = if is_wanted.contains(&true) { trace.read_in_parallel(finder)? } else { Vec::new() };
        let most = finders.iter().map(|finder| finder.most).max().unwrap_or(0);
        let place = if self.ranks.is_some() { " on these ranks" } else { "" };
        finders.iter().filter_map(|finder| finder.span).reduce(hull).ok_or_else(|| match self.instance {
            Some(instance) if most > 0 => {
                trace.refusal(format_args!("{name:?} has no instance {instance}{place}: the last is {most}"))
            }
            _ => trace.refusal(format_args!("it has no region {name:?}{place}; `kymo report` lists them")),
        })
    }
}

impl Trace {
    pub(super) fn refusal(&self, cause: impl Display) -> Error {
        Error::new(&self.path, cause)
    }
}

fn hull(a: Window, b: Window) -> Window {
    Window { from: a.from.min(b.from), to: a.to.max(b.to) }
}

/// From the first resumption to the last pause, or to the end of a process that records to its end.
fn marked(trace: &Trace) -> Result<Option<Window>> {
    if let Some(records) = trace.paraver() {
        return Ok(window_of(&interest::marks(records)?.0));
    }
    let on = |process: &Process| process.pauses.first().map(|pause| pause.end).filter(|&on| on < process.end);
    let off = |process: &Process| {
        process.pauses.last().map(|pause| if pause.end < process.end { process.end } else { pause.start })
    };
    let (on, off) = (trace.processes.iter().filter_map(on).min(), trace.processes.iter().filter_map(off).max());
    Ok(on.zip(off).map(|(from, to)| Window { from, to }))
}

fn between_init_and_finalize(trace: &Trace) -> Result<Option<Window>> {
    if !trace.names.iter().any(crate::Name::is_mpi) {
        return Ok(None);
    }
    Ok(window_of(&interest::marks(&*trace.records()?)?.1))
}

fn window_of(marks: &[interest::Marks]) -> Option<Window> {
    interest::window(marks).map(|window| Window { from: window.start, to: window.end })
}

struct Finder<'a> {
    is_wanted: &'a [bool],
    instance: Option<NonZeroU64>,
    selection: &'a Selection,
    span: Option<Window>,
    /// The most instances that a thread has.
    most: u64,
}

#[derive(Default)]
struct Instances {
    count: u64,
    depth: u64,
    began: u64,
}

impl Finder<'_> {
    fn add(&mut self, instances: &mut Instances, span: Window) {
        instances.count += 1;
        self.most = self.most.max(instances.count);
        if self.instance.is_none_or(|wanted| wanted.get() == instances.count) {
            self.span = Some(self.span.map_or(span, |known| hull(known, span)));
        }
    }
}

impl Consumer for Finder<'_> {
    type State = Option<Instances>;

    fn enter(&mut self, thread: &Thread) -> Result<Self::State> {
        Ok(self.selection.task(thread.task).map(|_| Instances::default()))
    }

    fn batch(&mut self, instances: &mut Self::State, events: &[Event]) -> Result<()> {
        let (Some(own), wanted) = (instances, self.is_wanted) else { return Ok(()) };
        let is_wanted = |name: NameId| wanted[name as usize];
        for &Event { time, what, .. } in events {
            match what {
                What::Begin(name) | What::Complete { name, .. } if is_wanted(name) => {
                    own.began = if own.depth == 0 { time } else { own.began };
                    own.depth += 1;
                }
                What::End(name, _) if is_wanted(name) => {
                    own.depth -= 1;
                    if own.depth == 0 {
                        self.add(own, Window { from: own.began, to: time });
                    }
                }
                What::Overlap { name, duration, .. } if is_wanted(name) => {
                    self.add(own, Window { from: time, to: time + duration });
                }
                _ => {}
            }
        }
        Ok(())
    }
}
