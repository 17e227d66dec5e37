//! Profiles as TAU writes them: a text file for each thread, one file of XML for all, or a database.

mod merged;
mod metadata;
mod sqlite;
mod timers;

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write as _;
use std::io::Write as _;
use std::path::Path;

use kymo_analysis::profile::threads::sum_threads;
use kymo_format::totals::chains::Figures;
use kymo_format::totals::{Part, ThreadSums};
use kymo_trace::{At, Process, Result, Trace};

pub use self::merged::write_merged;
use self::metadata::Metadata;
pub use self::sqlite::write_sqlite;
use self::timers::{Labels, PATH_GROUP, Sheet, Timer, numbers};
use crate::draft::Drafts;

/// Keeps the files of a large job with varied ranks from being mostly zeros.
const MOST_PADDED_LINES: usize = 1 << 20;

#[derive(Clone, Copy)]
pub struct Options {
    /// The longest chain of regions, as [`kymo_analysis::call_paths::longest`] gives it.
    pub longest: u32,
    /// Whether the sizes of messages are given for each receiver too.
    pub comm_matrix: bool,
}

/// Calls `each` for every thread. A process without one has sums too, which tell how long it ran.
pub(crate) fn for_each_thread(
    trace: &Trace,
    longest: u32,
    mut each: impl FnMut(&Process, ThreadSums) -> Result<()>,
) -> Result<()> {
    let mut seen = HashSet::new();
    sum_threads(trace, longest, |process: &Process, sums: ThreadSums| {
        seen.insert(process.task);
        each(process, sums)
    })?;
    trace.processes.iter().filter(|process| !seen.contains(&process.task)).try_for_each(|process| {
        let part = Part { lived_ns: process.end.saturating_sub(process.start), ..Part::default() };
        each(process, ThreadSums { number: 0, threads: 1, part })
    })
}

/// For the formats that are text.
fn for_each_sheet(trace: &Trace, options: Options, mut each: impl FnMut(&Process, Sheet) -> Result<()>) -> Result<()> {
    let labels = Labels::plain(trace);
    for_each_thread(trace, options.longest, |process, sums| each(process, labels.sheet(&sums, options)))
}

/// The call paths of all threads, each with its group, or none if they are too many to repeat for each thread.
fn all_paths(trace: &Trace, options: Options) -> Result<BTreeMap<String, String>> {
    let (mut paths, mut threads) = (Some(BTreeMap::new()), 0);
    for_each_sheet(trace, options, |_, sheet| {
        threads += 1;
        if let Some(known) = &mut paths {
            let own = sheet.timers.into_iter().filter(|timer| timer.group.starts_with(PATH_GROUP));
            known.extend(own.map(|timer| (timer.name(), timer.group)));
        }
        paths.take_if(|known| known.len() * threads > MOST_PADDED_LINES);
        Ok(())
    })?;
    Ok(paths.unwrap_or_default())
}

/// Writes `profile.NODE.0.THREAD` for each thread into `directory`.
pub fn write(trace: &Trace, directory: &Path, options: Options) -> Result<()> {
    let mut drafts = Drafts::in_directory(trace, directory)?;
    // Hatchet fails on a call path that one thread has and another lacks, so those get it with no calls.
    let paths = all_paths(trace, options)?;
    let mut metadata = Metadata::of(trace);
    for_each_sheet(trace, options, |process, sheet| {
        let path = directory.join(format!("profile.{}.0.{}", process.task, sheet.thread));
        drafts.add(&path)?.0.write_all(text(&sheet, &paths, &metadata.element(process, &sheet)).as_bytes()).at(&path)
    })?;
    drafts.refuse_leftovers(directory, is_profile_name)?;
    drafts.commit()
}

fn is_profile_name(name: &str) -> bool {
    let is_number = |word: &str| word.parse::<u32>().is_ok();
    name.strip_prefix("profile.").is_some_and(|ids| ids.split('.').map(is_number).eq([true; 3]))
}

fn text(sheet: &Sheet, all_paths: &BTreeMap<String, String>, metadata: &str) -> String {
    let names: Vec<_> = sheet.timers.iter().map(Timer::name).collect();
    let known: HashSet<_> = names.iter().collect();
    let own = names.iter().zip(&sheet.timers).map(|(name, timer)| (name, &timer.group, timer.figures));
    let unused = all_paths.iter().filter(|(name, _)| !known.contains(name));
    let timers: Vec<_> = own.chain(unused.map(|(name, group)| (name, group, Figures::default()))).collect();
    let mut out = format!("{} templated_functions_MULTI_TIME\n", timers.len());
    let _ = writeln!(out, "# Name Calls Subrs Excl Incl ProfileCalls # {metadata}");
    for (name, group, figures) in timers {
        let _ = writeln!(out, "\"{name}\" {} 0 GROUP=\"{group}\" ", numbers(figures));
    }
    out += "0 aggregates\n";
    if !sheet.user_events.is_empty() {
        let _ = writeln!(out, "{} userevents\n# eventname numevents max min mean sumsqr", sheet.user_events.len());
    }
    for event in &sheet.user_events {
        let _ = writeln!(out, "\"{}\" {}", event.name, event.numbers());
    }
    out
}
