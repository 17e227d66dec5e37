//! What a trace lacks. It is known before any event is read, so every command can say it.

use std::ops::Range;
use std::path::Path;

use indexmap::IndexMap;
use kymo_trace::{Ending, Error, Format, Name, Process, Result, Trace};

use crate::words::{count, duration, numbered, spans};

/// How many different sentences the processes may add.
const MOST_SENTENCES: usize = 20;

/// Whether every process ended cleanly, and its database is there and whole.
pub fn is_complete(trace: &Trace) -> bool {
    let is_whole =
        |process: &Process| process.ending == Ending::Clean && !process.recording_failed && process.damage.is_empty();
    trace.processes.iter().all(is_whole)
        && trace.unreadable.is_empty()
        && (trace.is_excerpt || missing_ranks(trace).next().is_none())
}

/// Whether all its times were taken on one node.
pub fn has_one_clock(trace: &Trace) -> bool {
    trace.alignment.is_none() && trace.paraver().is_none_or(|records| records.header.nodes.len() < 2)
}

/// Whether the measurement asked for no timeline.
pub fn is_profile_only(trace: &Trace) -> bool {
    trace.measurement.as_ref().is_some_and(|measurement| measurement.text("trace") == Some("none"))
}

/// For a command that needs a timeline. `path` is the trace's.
pub fn require_timeline(trace: &Trace, path: &Path) -> Result<()> {
    if trace.has_only_samples() {
        let unseen = if trace.format == Format::Kymo { "no MPI or kymo call was seen, so " } else { "" };
        return Err(Error::new(
            path,
            format_args!("{unseen}it has only samples, which `kymo classify`, `report` and `convert` read"),
        ));
    }
    if trace.measurement.as_ref().is_some_and(|measurement| measurement.is_on("baseline")) {
        return Err(Error::new(
            path,
            "it is a baseline and has no timeline, only the wall time that `kymo info` gives",
        ));
    }
    let cause = "it has only a profile and no timeline, as it was recorded with trace = none. `kymo report`, \
        `kymo info` and `kymo convert --to tau` read it; for this command, record with --trace msgpack";
    if is_profile_only(trace) { Err(Error::new(path, cause)) } else { Ok(()) }
}

/// What a replay of it does not show.
pub fn of_replay(trace: &Trace) -> Option<String> {
    let remark = "the replay keeps the time of OpenSHMEM's calls, so serialisation and transfer efficiency don't hold";
    trace.names.iter().any(Name::is_shmem).then(|| remark.into())
}

/// The ranks without a trace that were to record one, or else those that were not.
fn absent_ranks(trace: &Trace, were_to_record: bool) -> impl Iterator<Item = u32> {
    let is_chosen = trace.chosen_ranks();
    (0..trace.ranks)
        .filter(move |&rank| is_chosen[rank as usize] == were_to_record && trace.process_of_task(rank).is_none())
}

pub fn missing_ranks(trace: &Trace) -> impl Iterator<Item = u32> {
    absent_ranks(trace, true)
}

/// In rising order.
pub fn left_out_ranks(trace: &Trace) -> Vec<u32> {
    absent_ranks(trace, false).collect()
}

/// A sentence for each thing that a reader of the results should know.
pub fn caveats(trace: &Trace) -> Vec<String> {
    let mut sentences = Vec::new();
    let missing = spans(missing_ranks(trace));
    if !missing.is_empty() {
        sentences.push(format!("missing: {} of {}", numbered("rank", &missing), trace.ranks));
    }
    // Thousands of ranks mostly have the same thing to say.
    let mut speakers = IndexMap::<_, Vec<u32>>::new();
    for process in &trace.processes {
        for sentence in of_process(process, !is_profile_only(trace)) {
            speakers.entry((process.task < trace.ranks, sentence)).or_default().push(process.task);
        }
    }
    let of_processes = speakers.into_iter().map(|((are_ranks, sentence), tasks)| {
        format!("{}: {sentence}", numbered(if are_ranks { "rank" } else { "process" }, &spans(tasks.into_iter())))
    });
    sentences.extend(trace.unreadable.iter().cloned().chain(of_processes));
    sentences.extend((trace.samples.lost > 0).then(|| format!("lost {}", count(trace.samples.lost, "sample"))));
    if trace.names.iter().any(Name::is_metric)
        && trace.processes.iter().any(|process| process.facts.contains_key("cut"))
    {
        sentences
            .push("counters are read only at begins and ends, so regions at the edges of the cut lack counts".into());
    }
    if have_paused_apart(trace) {
        sentences.push("the ranks paused at different times; if not for the same collectives, waits and replays pair the wrong ones".into());
    }
    sentences.extend(trace.remarks.iter().cloned());
    if let Some(more @ 2..) = sentences.len().checked_sub(MOST_SENTENCES) {
        sentences.truncate(MOST_SENTENCES);
        sentences.push(format!("{more} more warnings"));
    }
    sentences
}

/// Ranks that leave out the same collective are paused together while they are in it. A pause at either end of a
/// process does not count, since a cut may leave it to only some.
fn have_paused_apart(trace: &Trace) -> bool {
    let inner = |rank: &Process| {
        Vec::from_iter(rank.pauses.iter().filter(|pause| rank.start < pause.start && pause.end < rank.end).cloned())
    };
    let ranks = Vec::from_iter(trace.processes.iter().filter(|process| process.task < trace.ranks).map(inner));
    let is_apart = |turn: usize| {
        let narrow = |all: Range<u64>, own: &Vec<Range<u64>>| {
            own.get(turn).map(|own| all.start.max(own.start)..all.end.min(own.end))
        };
        ranks.iter().try_fold(0..u64::MAX, narrow).is_none_or(|together| together.start > together.end)
    };
    !is_profile_only(trace)
        && trace.names.iter().any(Name::is_mpi)
        && (0..ranks.iter().map(Vec::len).max().unwrap_or(0)).any(is_apart)
}

fn of_process(process: &Process, has_timeline: bool) -> impl Iterator<Item = String> {
    let ending = match process.ending {
        Ending::Clean => None,
        Ending::Aborted => Some("ended without MPI_Finalize, as after MPI_Abort or a fatal error"),
        Ending::Running => Some("still running; open regions count up to now"),
        Ending::Killed => Some("did not end cleanly; open regions are closed at the last known time"),
        Ending::Unknown => Some("no end was recorded: killed, or still running on another node"),
    };
    let tail = process.tail_may_be_missing.then_some("the events after the last flush may be missing");
    let lost = (process.lost_events > 0).then(|| format!("lost {}", count(process.lost_events, "event")));
    let budget = process.totals.as_ref().filter(|_| has_timeline).map(|totals| {
        let since = duration(totals.timeline_until);
        let covered = match process.ending {
            Ending::Clean | Ending::Aborted => "the whole run".into(),
            _ => format!("the first {}", duration(totals.until)),
        };
        format!("max_size was reached: the timeline is missing from {since}, and the report covers {covered}")
    });
    let fixed = ending.into_iter().chain(tail).map(String::from);
    fixed.chain(process.notes.iter().chain(&process.damage).cloned()).chain(lost).chain(budget)
}
