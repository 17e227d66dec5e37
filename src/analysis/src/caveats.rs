//! What a trace lacks. It is known before any event is read, so every command can say it.

use indexmap::IndexMap;
use kymo_trace::{Ending, Process, Trace};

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

pub fn missing_ranks(trace: &Trace) -> impl Iterator<Item = u32> {
    (0..trace.ranks).filter(|&rank| trace.process_of_task(rank).is_none())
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
        for sentence in of_process(process) {
            speakers.entry((process.task < trace.ranks, sentence)).or_default().push(process.task);
        }
    }
    let of_processes = speakers.into_iter().map(|((are_ranks, sentence), tasks)| {
        format!("{}: {sentence}", numbered(if are_ranks { "rank" } else { "process" }, &spans(tasks.into_iter())))
    });
    sentences.extend(trace.unreadable.iter().cloned().chain(of_processes));
    sentences.extend(trace.remarks.iter().cloned());
    if let Some(more @ 2..) = sentences.len().checked_sub(MOST_SENTENCES) {
        sentences.truncate(MOST_SENTENCES);
        sentences.push(format!("{more} more warnings"));
    }
    sentences
}

fn of_process(process: &Process) -> impl Iterator<Item = String> {
    let ending = match process.ending {
        Ending::Clean => None,
        Ending::Aborted => Some("ended without MPI_Finalize, as after MPI_Abort or a fatal error"),
        Ending::Running => Some("still running; open regions count up to now"),
        Ending::Killed => Some("did not end cleanly; open regions are closed at the last known time"),
        Ending::Unknown => Some("no end was recorded: killed, or still running on another node"),
    };
    let tail = process.tail_may_be_missing.then_some("the events after the last flush may be missing");
    let lost = (process.lost_events > 0).then(|| format!("lost {}", count(process.lost_events, "event")));
    let budget = process.totals.as_ref().map(|totals| {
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
