//! A trace's regions as Tracy's zones.

use std::collections::HashMap;
use std::path::Path;

use kymo_analysis::caveats::{caveats, is_complete};
use kymo_analysis::profile::{Profile, Region};
use kymo_analysis::samples::{Chosen, Function, Functions};
use kymo_trace::{Consumer, Error, Event, Result, Thread, Trace, What};
use serde_json::json;

use super::spread::Spread;
use crate::file::MACHINE;
use crate::profile::{About, Rows, Zone};

/// By name.
struct Spreads(Vec<Spread>);

impl Consumer for Spreads {
    /// When each open region began.
    type State = Vec<u64>;
    const WANTS_MESSAGES: bool = false;

    fn enter(&mut self, _: &Thread) -> Result<Self::State> {
        Ok(Vec::new())
    }

    fn batch(&mut self, open: &mut Self::State, events: &[Event]) -> Result<()> {
        for event in events {
            match event.what {
                What::Begin(_) | What::Complete { .. } => open.push(event.time),
                What::End(name, _) => self.0[name as usize].add(event.time - open.pop().unwrap_or(event.time)),
                What::Overlap { name, duration, .. } => self.0[name as usize].add(duration),
                _ => {}
            }
        }
        Ok(())
    }
}

fn zone(trace: &Trace, name: &str, calls: u64, inclusive_ns: u64, exclusive_ns: u64) -> Zone {
    let signed = |number: u64| number.try_into().unwrap_or(i64::MAX);
    Zone {
        name: name.into(),
        total_ns: signed(inclusive_ns),
        total_perc: (trace.duration > 0).then(|| 100.0 * inclusive_ns as f64 / trace.duration as f64),
        counts: signed(calls),
        mean_ns: signed(inclusive_ns.checked_div(calls).unwrap_or(0)),
        exclusive_ns: Some(signed(exclusive_ns)),
        ..Zone::default()
    }
}

fn regions(trace: &Trace) -> Result<Vec<Zone>> {
    let mut spreads = HashMap::<&str, Spread>::new();
    for Spreads(by_name) in trace.read_in_parallel(|| Spreads(vec![Spread::default(); trace.names.len()]))? {
        trace.names.iter().zip(&by_name).for_each(|(name, more)| spreads.entry(&name.text).or_default().merge(more));
    }
    let row = |Region { name, costs, file, line, .. }: &Region<'_>| {
        let mut zone = zone(trace, name, costs.calls, costs.inclusive_ns, costs.exclusive_ns);
        (zone.src_file, zone.src_line) = (file.unwrap_or_default().into(), line.unwrap_or(0).into());
        // Calls that were folded, or summed by the recorder, have no times of their own.
        spreads.get(name).filter(|spread| spread.calls == costs.calls).inspect(|spread| spread.describe(&mut zone));
        zone
    };
    Ok(Profile::of(trace)?.regions.iter().map(row).collect())
}

/// Only the samples of a clock, with their periods, tell times.
fn sampled_functions(trace: &Trace) -> Result<Vec<Zone>> {
    let mut events = (0..).zip(&trace.samples.events).map(|(index, event)| Chosen { trace, index, event });
    let clock = events.find(|chosen| chosen.event.is_time()).ok_or_else(|| {
        Error::new(&trace.path, "it has only samples, and they tell no times; `perf record -e cpu-clock` takes such")
    })?;
    let row = |function: &Function<'_>| zone(trace, function.name, 0, function.total_weight, function.own_weight);
    Ok(Functions::of(clock)?.samples.iter().map(row).collect())
}

pub fn read(trace: Trace, warn: &dyn Fn(&str)) -> Result<(About, Rows)> {
    caveats(&trace).iter().for_each(|caveat| warn(&format!("{}: {caveat}", trace.path.display())));
    let zones = if trace.has_only_samples() { sampled_functions(&trace)? } else { regions(&trace)? };
    let first = trace.processes.first();
    // The program's directory often differs from version to version.
    let command = first.and_then(|process| process.command.split_first()).map(|(program, arguments)| {
        let program = Path::new(program).file_name().unwrap_or_default().to_string_lossy();
        [&[program.into()], arguments].concat().join(" ")
    });
    let facts = [
        ("duration_ns", json!(trace.duration)),
        ("ranks", json!(trace.ranks)),
        ("complete", json!(is_complete(&trace))),
        ("command", json!(command)),
        (MACHINE, json!(first.map(|process| &process.host).filter(|host| !host.is_empty()))),
    ];
    let about = facts.into_iter().filter(|(_, value)| !value.is_null()).map(|(key, value)| (key.into(), value));
    Ok((about.collect(), Rows::Tracy(zones)))
}
