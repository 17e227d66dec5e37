//! Counters by region, summed over all threads.

use kymo_format::totals::{Meter, MetricSums, Sums};
use kymo_trace::crew::{Parcel, Portable};
use kymo_trace::{Closing, Consumer, Event, Name, NameId, Result, Thread, Trace, What};
use serde::Serialize;

use crate::profile::Region;

#[derive(Clone, Copy, Default, Serialize)]
pub struct Counts {
    pub inclusive: u64,
    pub exclusive: u64,
}

struct Summer<'a> {
    trace: &'a Trace,
    sums: MetricSums,
}

impl Consumer for Summer<'_> {
    /// `None` for a thread whose process has summed its own.
    type State = Option<(Meter, Vec<(NameId, ())>)>;
    const WANTS_MESSAGES: bool = false;

    fn enter(&mut self, thread: &Thread) -> Result<Self::State> {
        Ok(self.trace.processes[thread.process].totals.is_none().then(Default::default))
    }

    fn batch(&mut self, state: &mut Self::State, events: &[Event]) -> Result<()> {
        let Some((meter, open)) = state else { return Ok(()) };
        for event in events {
            match event.what {
                What::Begin(name) => open.push((name, ())),
                // No counter was read at the edges of a region that was recorded whole.
                What::End(_, closing) if closing != Closing::Complete => _ = open.pop(),
                What::Counter(name, count) if self.trace.names[name as usize].is_metric() => {
                    meter.read(name, count as u64, open, &mut self.sums);
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn leave(&mut self, state: Self::State) -> Result<()> {
        state.into_iter().for_each(|(meter, _)| meter.finish(&mut self.sums));
        Ok(())
    }
}

impl Portable for Summer<'_> {
    fn pack(self, parcel: &mut Parcel<'_>) {
        parcel.put(&Vec::from_iter(self.sums.iter().map(|(key, sums)| (key, sums.inclusive, sums.exclusive))));
    }

    fn unpack(&mut self, parcel: &mut Parcel<'_>) -> Result<()> {
        let rows: Vec<_> = parcel.take()?;
        let row = |(key, inclusive, exclusive)| (key, Sums { calls: 0, inclusive, exclusive });
        self.sums.extend(rows.into_iter().map(row));
        Ok(())
    }
}

/// Gives each region the metrics that were counted in it.
pub fn add_to<'a>(regions: &mut [Region<'a>], trace: &'a Trace) -> Result<()> {
    if !trace.names.iter().any(Name::is_metric) {
        return Ok(());
    }
    let summers = trace.read_together(|| Summer { trace, sums: MetricSums::default() })?;
    let of_totals = trace.processes.iter().flat_map(|process| &process.totals).flat_map(|totals| totals.counts());
    let of_totals = of_totals
        .map(|&(region, metric, inclusive, exclusive)| ((region, metric), Sums { calls: 0, inclusive, exclusive }));
    let mut by_text: std::collections::HashMap<_, _> =
        regions.iter_mut().map(|region| (region.name, &mut region.metrics)).collect();
    let text = |name: NameId| trace.names[name as usize].text.as_str();
    for ((region, metric), more) in summers.into_iter().flat_map(|summer| summer.sums).chain(of_totals) {
        if let Some(Counts { inclusive, exclusive }) =
            by_text.get_mut(text(region)).map(|own| own.entry(text(metric)).or_default())
        {
            (*inclusive, *exclusive) =
                (inclusive.saturating_add(more.inclusive), exclusive.saturating_add(more.exclusive));
        }
    }
    Ok(())
}
