//! The table that a Paraver configuration gives for a trace.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use kymo_trace::paraver::Records;
use kymo_trace::{At, Result};

use super::bins::{Bins, with_commas};
use super::configuration::{Compose, Configuration, OfEvents, Source, Statistic, Window};
use super::windows::walk;
use super::{Budget, for_each_thread, state_name};
use crate::words::list;

pub const TOTALS: [&str; 6] = ["Total", "Average", "Maximum", "Minimum", "StDev", "Avg/Max"];

pub struct Table {
    pub bins: Bins,
    pub headings: Vec<String>,
    /// For each thread, the columns that a burst fell into.
    rows: Vec<BTreeMap<usize, f64>>,
    /// What a reader of the figures should know, each as a sentence.
    pub remarks: Vec<String>,
}

/// From the least value that is not 0 to the largest.
fn bins_from_data(records: &Records, configuration: &Configuration) -> Result<Bins> {
    let widen = |[least, most]: [f64; 2], [low, high]: [f64; 2]| [least.min(low), most.max(high)];
    let nothing = [f64::INFINITY, f64::NEG_INFINITY];
    let ranges = for_each_thread(records, |thread| {
        let mut range = nothing;
        walk(records, thread, &configuration.windows[..=configuration.control], |_, bursts| {
            let value = bursts[configuration.control].value;
            range = if value == 0.0 { range } else { widen(range, [value; 2]) };
            Ok(())
        })?;
        Ok(range)
    })?;
    match ranges.into_iter().fold(nothing, widen) {
        range if range == nothing => Ok(configuration.bins),
        [least, most] => {
            Bins::around(least, most, configuration.windows[configuration.control].has_codes).at(&configuration.path)
        }
    }
}

/// What the `.pcf` calls a window's value.
fn label(records: &Records, window: &Window, code: i64) -> Option<String> {
    match &window.source {
        _ if window.compose.contains(&Compose::Sign) => None,
        Source::States(_) => state_name(records, code),
        Source::Events(OfEvents::Last | OfEvents::Next, Some(kinds)) => {
            kinds.iter().find_map(|kind| records.labels.of_value(*kind, code)).map(String::from)
        }
        _ => None,
    }
}

fn missing_types(windows: &[Window], seen: &BTreeSet<u32>) -> Option<String> {
    let filtered = windows.iter().filter_map(|window| match &window.source {
        Source::Events(_, kinds) => kinds.as_ref(),
        _ => None,
    });
    let missing = BTreeSet::from_iter(filtered.flatten().filter(|kind| !seen.contains(kind)));
    let kinds = list(missing.iter().map(|kind| kind.to_string()));
    (!missing.is_empty()).then(|| format!("the trace has no event of type {kinds}, which the configuration selects"))
}

impl Table {
    pub fn of(records: &Records, configuration: &Configuration) -> Result<Self> {
        let &Configuration { ref windows, control, data, statistic, bins, takes_range_from_data, .. } = configuration;
        let bins = if takes_range_from_data { bins_from_data(records, configuration)? } else { bins };
        // Times are summed as nanoseconds, which is exact.
        let unit = if statistic == Statistic::Time { windows[control].unit } else { 1.0 };
        let budget = Budget::default();
        let rows = for_each_thread(records, |thread| {
            let mut cells = HashMap::<usize, f64>::default();
            let seen = walk(records, thread, windows, |length, bursts| {
                let (Some(place), columns) = (bins.place(bursts[control].value), cells.len()) else { return Ok(()) };
                *cells.entry(place).or_default() += match statistic {
                    Statistic::Time => length as f64,
                    Statistic::SumBursts => bursts[data].value,
                };
                if cells.len() > columns { budget.add_cell(records, columns) } else { Ok(()) }
            })?;
            Ok((cells.into_iter().map(|(place, sum)| (place, sum / unit)).collect(), seen))
        })?;
        let (rows, seen): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
        let heading = |place| match bins.code(place) {
            Some(code) => label(records, &windows[control], code).unwrap_or_else(|| with_commas(&code.to_string())),
            None => bins.heading(place),
        };
        let remarks = Vec::from_iter(missing_types(windows, &seen.into_iter().flatten().collect()));
        Ok(Self { bins, headings: (0..bins.count).map(heading).collect(), rows, remarks })
    }

    pub fn row(&self, thread: usize) -> impl Iterator<Item = f64> {
        (0..self.bins.count).map(move |place| self.rows[thread].get(&place).copied().unwrap_or(0.0))
    }

    /// For each column, the figures of [`TOTALS`]. As in paramedir, only the threads that were in it count.
    pub fn totals(&self) -> Vec<[f64; 6]> {
        let mut columns = vec![Vec::new(); self.bins.count];
        self.rows.iter().flatten().for_each(|(place, value)| columns[*place].push(*value));
        let figures = |values: Vec<f64>| {
            let sum = |term: fn(f64) -> f64| values.iter().fold(0.0, |sum, value| sum + term(*value));
            let (total, threads) = (sum(|value| value), values.len().max(1) as f64);
            let (average, maximum) = (total / threads, values.iter().copied().reduce(f64::max).unwrap_or(0.0));
            let minimum = values.iter().copied().filter(|value| *value != 0.0).reduce(f64::min).unwrap_or(0.0);
            // This form loses digits, but they are the ones that paramedir loses.
            let variance = sum(|value| value * value) / threads - average * average;
            [total, average, maximum, minimum, variance.max(0.0).sqrt(), average / maximum]
        };
        columns.into_iter().map(figures).collect()
    }
}
