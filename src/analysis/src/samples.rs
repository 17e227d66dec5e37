//! Samples by function, by line or file and by region, and the choice of the event that they are of.

use std::cmp::Reverse;

use foldhash::fast::FixedState;
use indexmap::{IndexMap, IndexSet};
use kymo_trace::samples::{Amount, Frame, HOW_TO_SAMPLE, SampledEvent, UNKNOWN};
use kymo_trace::{Error, Result, Trace};
use serde::Serialize;

use crate::grow;
use crate::words::{count, list};

/// One of a trace's events.
#[derive(Clone, Copy)]
pub struct Chosen<'a> {
    pub trace: &'a Trace,
    pub index: u32,
    pub event: &'a SampledEvent,
}

fn describe<'a>(events: impl Iterator<Item = &'a SampledEvent>) -> String {
    let texts = events.map(|event| format!("{} ({})", event.name, count(event.total.samples, "sample")));
    list(texts.collect::<Vec<_>>().into_iter())
}

impl<'a> Chosen<'a> {
    /// `wanted` is a name, or a part of only one, as `cycles` is of `cycles:u`. Without it, the most sampled is taken.
    pub fn of(trace: &'a Trace, wanted: Option<&str>) -> Result<Self> {
        let all = || (0..).zip(&trace.samples.events).map(|(index, event)| Self { trace, index, event });
        let most = all().min_by_key(|chosen| Reverse(chosen.event.total.samples));
        let most = most.ok_or_else(|| Error::new(&trace.path, format_args!("it has no samples. {HOW_TO_SAMPLE}")))?;
        let Some(wanted) = wanted else { return Ok(most) };
        if let Some(exact) = all().find(|chosen| chosen.event.name == wanted) {
            return Ok(exact);
        }
        let is_like = |chosen: &Self| {
            let name = chosen.event.name.as_str();
            name.split(['/', ':']).chain([name]).any(|part| part.eq_ignore_ascii_case(wanted))
        };
        let cause = match &all().filter(is_like).collect::<Vec<_>>()[..] {
            [only] => return Ok(*only),
            [] => format!("it has no event {wanted:?}, only {}", describe(trace.samples.events.iter())),
            like => format!("{wanted:?} may be any of {}", describe(like.iter().map(|chosen| chosen.event))),
        };
        Err(Error::new(&trace.path, cause))
    }

    /// A sentence on the events that this choice leaves out.
    pub fn left_out(&self) -> Option<String> {
        let others = self.trace.samples.events.iter().filter(|event| event.name != self.event.name);
        let others = Some(describe(others)).filter(|others| !others.is_empty())?;
        Some(format!("this is of {}, and leaves out {others}; --event picks another", self.event.name))
    }
}

#[derive(Default, Serialize)]
pub struct Functions<'a> {
    pub sampled_event: Option<&'a SampledEvent>,
    pub unsampled_kernel_ns: u64,
    /// By falling weight of their own.
    pub samples: Vec<Function<'a>>,
    /// By the line or the file that they fell in, as `sample_resolution` says.
    pub sample_places: Vec<Found<'a>>,
    /// By the innermost open region, and within that by function.
    pub sample_regions: Vec<InRegion<'a>>,
}

/// What is not known is empty, or 0.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Place<'a> {
    pub function: &'a str,
    pub file: &'a str,
    pub line: u32,
    pub module: &'a str,
}

impl<'a> Place<'a> {
    pub fn of(frame: &'a Frame) -> Self {
        let (file, line) = frame.location.as_ref().map_or(("", 0), |(file, line)| (file, *line));
        Self { function: &frame.function, file, line, module: &frame.module }
    }
}

impl std::fmt::Display for Place<'_> {
    /// Such as `solve (heat.c:40)`, `memcpy (libc.so.6)` or `heat.c`.
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let path = [self.file, self.module, UNKNOWN].into_iter().find(|path| !path.is_empty()).unwrap_or_default();
        let line = if self.line > 0 { format!(":{}", self.line) } else { String::new() };
        match (self.function, path.rsplit('/').next().unwrap_or_default()) {
            ("", file) => write!(out, "{file}{line}"),
            (function, file) => write!(out, "{function} ({file}{line})"),
        }
    }
}

#[derive(Serialize)]
pub struct Found<'a> {
    #[serde(flatten)]
    pub place: Place<'a>,
    #[serde(flatten)]
    pub amount: Amount,
}

#[derive(Serialize)]
pub struct InRegion<'a> {
    /// `None` for those outside any.
    pub region: Option<&'a str>,
    #[serde(flatten)]
    pub amount: Amount,
    pub functions: Vec<Found<'a>>,
}

fn heaviest_first(sums: IndexMap<Place<'_>, Amount>) -> Vec<Found<'_>> {
    let mut found: Vec<_> = sums.into_iter().map(|(place, amount)| Found { place, amount }).collect();
    found.sort_by_key(|found| Reverse(found.amount.weight));
    found
}

impl<'a> Functions<'a> {
    /// Fills the lists that only kymo's own samples have.
    fn locate(&mut self, trace: &'a Trace) -> Result<()> {
        let resolution = trace.measurement.as_ref().and_then(|measurement| measurement.text("sample_resolution"));
        let (mut places, mut regions) = (IndexMap::<_, Amount>::new(), IndexMap::<_, IndexMap<_, Amount>>::new());
        trace.sum_samples_by_region(|region, stack, amount| {
            let place =
                stack.first().map(|&frame| Place::of(&trace.samples.frames[frame as usize])).unwrap_or_default();
            let function = Place { file: "", line: 0, ..place };
            let resolved = match resolution {
                Some("file") => Place { function: "", line: 0, ..place },
                Some("function") => function,
                _ => place,
            };
            *places.entry(resolved).or_default() += amount;
            let region = region.map(|name| trace.names[name as usize].text.as_str());
            *regions.entry(region).or_default().entry(function).or_default() += amount;
        })?;
        (self.sample_places, self.unsampled_kernel_ns) = (heaviest_first(places), trace.samples.unsampled_kernel_ns);
        self.sample_regions.extend(regions.into_iter().map(|(region, functions)| {
            let mut amount = Amount::default();
            functions.values().for_each(|&more| amount += more);
            InRegion { region, amount, functions: heaviest_first(functions) }
        }));
        self.sample_regions.sort_by_key(|region| Reverse(region.amount.weight));
        Ok(())
    }
}

#[derive(Default, Serialize)]
pub struct Function<'a> {
    pub name: &'a str,
    /// The samples that fell in it, and those that have it anywhere in their stack.
    #[serde(rename = "self")]
    pub own: u64,
    pub total: u64,
    #[serde(rename = "self_weight")]
    pub own_weight: u64,
    pub total_weight: u64,
}

impl<'a> Functions<'a> {
    pub fn of(Chosen { trace, index, event }: Chosen<'a>) -> Result<Self> {
        let mut names = IndexSet::<_, FixedState>::from_iter([UNKNOWN]);
        let of_frame: Vec<_> = trace.samples.frames.iter().map(|frame| names.insert_full(frame.name()).0).collect();
        let mut functions: Vec<_> = names.into_iter().map(|name| Function { name, ..Function::default() }).collect();
        // A recursion counts once, so each function remembers the last stack that it was in.
        let (mut last_seen, mut turn) = (vec![0u64; functions.len()], 0);
        trace.sum_samples(index, |_, stack, Amount { samples, weight }| {
            turn += 1;
            let callers = stack.iter().map(|&frame| of_frame[frame as usize]);
            let innermost = callers.clone().next().unwrap_or(0);
            grow(&mut functions[innermost].own, samples);
            grow(&mut functions[innermost].own_weight, weight);
            for function in callers.chain([innermost]) {
                if std::mem::replace(&mut last_seen[function], turn) != turn {
                    grow(&mut functions[function].total, samples);
                    grow(&mut functions[function].total_weight, weight);
                }
            }
        })?;
        functions.retain(|function| function.total > 0);
        functions.sort_by_key(|function| (Reverse((function.own_weight, function.total_weight)), function.name));
        let mut all = Self { sampled_event: Some(event), samples: functions, ..Self::default() };
        all.locate(trace).map(|()| all)
    }
}
