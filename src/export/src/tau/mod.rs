//! Profiles as TAU writes them: a text file for each thread, or one file of XML for all.

mod merged;
mod metadata;
mod timers;

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write as _;
use std::io::Write as _;
use std::path::Path;

use kymo_analysis::profile::threads::sum_threads;
use kymo_format::totals::chains::Figures;
use kymo_format::totals::{Part, ThreadSums};
use kymo_trace::{At, Error, Process, Result, Trace};

pub use self::merged::write_merged;
use self::metadata::Metadata;
use self::timers::{Labels, PATH_GROUP, Sheet, Timer};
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

/// Calls `each` for every thread. A process without one has a sheet too, which tells how long it ran.
fn for_each_sheet(trace: &Trace, options: Options, mut each: impl FnMut(&Process, Sheet) -> Result<()>) -> Result<()> {
    let (labels, mut seen) = (Labels::of(trace), HashSet::new());
    sum_threads(trace, options.longest, |process: &Process, sums: ThreadSums| {
        seen.insert(process.task);
        each(process, labels.sheet(&sums, options))
    })?;
    trace.processes.iter().filter(|process| !seen.contains(&process.task)).try_for_each(|process| {
        let part = Part { lived_ns: process.end.saturating_sub(process.start), ..Part::default() };
        each(process, labels.sheet(&ThreadSums { number: 0, threads: 1, part }, options))
    })
}

/// The call paths of all threads, each with its group, or none if they are too many to repeat for each thread.
fn all_paths(trace: &Trace, options: Options) -> Result<BTreeMap<String, String>> {
    let (mut paths, mut threads) = (Some(BTreeMap::new()), 0);
    for_each_sheet(trace, options, |_, sheet| {
        threads += 1;
        if let Some(known) = &mut paths {
            let own = sheet.timers.into_iter().filter(|timer| timer.group.starts_with(PATH_GROUP));
            known.extend(own.map(|timer| (timer.name, timer.group)));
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
    let (mut metadata, mut written) = (Metadata::of(trace), HashSet::new());
    for_each_sheet(trace, options, |process, mut sheet| {
        let own: HashSet<_> = sheet.timers.iter().map(|timer| timer.name.clone()).collect();
        let unused = paths.iter().filter(|(name, _)| !own.contains(*name));
        sheet.timers.extend(unused.map(|(name, group)| Timer::new(name.clone(), group.clone(), Figures::default())));
        let name = format!("profile.{}.0.{}", process.task, sheet.thread);
        let path = directory.join(&name);
        written.insert(name);
        drafts.add(&path)?.0.write_all(text(&sheet, &metadata.take(process, &sheet)).as_bytes()).at(&path)
    })?;
    // Readers take all such files of a directory for one run.
    for entry in directory.read_dir().at(directory)? {
        let name = entry.at(directory)?.file_name().to_string_lossy().into_owned();
        if is_profile_name(&name) && !written.contains(&name) {
            let cause = format!("it has {name} of another run, which would be read as a part of this one");
            return Err(Error::new(directory, cause));
        }
    }
    drafts.commit()
}

fn is_profile_name(name: &str) -> bool {
    let is_number = |word: &str| word.parse::<u32>().is_ok();
    name.strip_prefix("profile.").is_some_and(|ids| ids.split('.').map(is_number).eq([true; 3]))
}

fn text(sheet: &Sheet, metadata: &str) -> String {
    let mut out = format!("{} templated_functions_MULTI_TIME\n", sheet.timers.len());
    let _ = writeln!(out, "# Name Calls Subrs Excl Incl ProfileCalls # {metadata}");
    for timer in &sheet.timers {
        let _ = writeln!(out, "\"{}\" {} 0 GROUP=\"{}\" ", timer.name, timer.numbers, timer.group);
    }
    out += "0 aggregates\n";
    if !sheet.user_events.is_empty() {
        let _ = writeln!(out, "{} userevents\n# eventname numevents max min mean sumsqr", sheet.user_events.len());
    }
    for event in &sheet.user_events {
        let _ = writeln!(out, "\"{}\" {}", event.name, event.numbers);
    }
    out
}
