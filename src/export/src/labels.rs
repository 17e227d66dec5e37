//! What viewers call a trace's processes, threads and regions, and names in formats that can't hold all text.

use kymo_analysis::words::one_line;
use kymo_format::category;
use kymo_format::site::openmp;
use kymo_trace::{Closing, Collective, Moved, Name, Process, Thread, Trace, What};
use serde_json::json;

pub fn process(trace: &Trace, process: &Process) -> String {
    let (task, program) = (trace.describe_task(process.task), process.command.first());
    let described = || program.map_or(task.clone(), |program| format!("{task} ({program} on {})", process.host));
    process.identity.name().unwrap_or_else(described)
}

pub fn thread(trace: &Trace, thread: &Thread) -> String {
    let identity = &trace.thread_identities[thread.index];
    let kernel_id = if identity.given.is_none() { format!(" (tid {})", thread.tid) } else { String::new() };
    identity.name().unwrap_or_else(|| format!("thread {}{kernel_id}", thread.number))
}

/// The name of a profile's thread, if it has one. Those of a process that summed its own regions have none.
pub fn summed_thread(trace: &Trace, process: &Process, number: u32) -> Option<String> {
    let timeline = process.threads.clone().nth(number as usize).filter(|_| process.totals.is_none());
    timeline.and_then(|thread| trace.thread_identities[thread].name())
}

pub fn host(process: Option<&Process>) -> &str {
    process.map(|process| process.host.as_str()).filter(|host| !host.is_empty()).unwrap_or("unknown")
}

/// The file and line that a region is defined at, as opposed to called from.
pub fn source(name: &Name) -> Option<(&str, u32)> {
    let own = name.symbol.as_ref().filter(|_| matches!(&*name.category, category::FUNCTION | openmp::CATEGORY));
    let place = name.location.as_ref().map(|(file, line)| (file.as_str(), *line));
    place.or_else(|| own.map(|symbol| (symbol.file.as_str(), symbol.line))).filter(|(file, _)| !file.is_empty())
}

/// Why the reader gave a region its end, if it did.
pub fn repair(closing: Closing) -> Option<String> {
    closing.is_repair().then(|| json!(closing).as_str().unwrap_or_default().into())
}

/// The arguments that a call's end gets for its count, or for the data that it moved.
pub fn amounts(what: What) -> impl Iterator<Item = (&'static str, u64)> {
    let amounts = match what {
        What::Repeated(calls) => [Some(("calls", calls)), None, None],
        What::Moved(Moved { sent, received, route }) => [
            Some(("bytes_sent", sent)),
            Some(("bytes_received", received)),
            route.map(|(_, rank)| ("peer", rank.into())),
        ],
        _ => [None; 3],
    };
    amounts.into_iter().flatten()
}

/// A rank's part in a collective, as arguments of its call.
pub fn shares(call: Collective) -> impl Iterator<Item = (&'static str, u64)> {
    let communicator = call.communicator.map(|index| ("communicator", index.into()));
    communicator.into_iter().chain([
        ("bytes_sent", call.sent),
        ("bytes_received", call.received),
        ("root", call.is_root.into()),
    ])
}

/// For strings that end at a NUL.
pub fn without_nul(text: &str) -> String {
    text.replace('\0', "\\x00")
}

/// Text for an element, on one line.
pub fn xml(text: &str) -> String {
    let letter = |letter: char| match letter {
        '&' => "&amp;".into(),
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '\u{fffe}' | '\u{ffff}' => letter.escape_default().to_string(),
        _ => letter.to_string(),
    };
    one_line(text).chars().map(letter).collect()
}
