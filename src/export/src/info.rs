//! A trace's summary, for people.

use kymo_analysis::summary::{Summary, Unpaired};
use kymo_analysis::words::{count, duration, list, one_line};
use kymo_trace::{Format, Run};

use crate::text::date;

/// How many threads' open regions are shown.
const MOST_THREADS: usize = 64;

pub fn describe_run(run: &Run) -> String {
    format!("{}, {}: {}", run.id, date(run.started_ns, "%F %T UTC"), run.command.join(" "))
}

pub fn text(summary: &Summary<'_>) -> String {
    let mut lines: Vec<(&str, String)> = vec![match summary.format {
        Format::Kymo => ("run", describe_run(summary.run)),
        Format::Dasf => ("format", "DASF".into()),
        Format::Chrome => ("format", "Chrome JSON".into()),
    }];
    let mut hosts: Vec<&str> = summary.process_list.iter().map(|process| process.host).collect();
    hosts.sort_unstable();
    hosts.dedup();
    hosts.retain(|host| !host.is_empty());
    let names: Vec<_> = summary.process_list.iter().filter_map(|process| process.name.clone()).collect();
    let others = (summary.other_processes > 0).then(|| format!(" and {} that are not ranks", summary.other_processes));
    lines.extend([
        ("complete", summary.complete.to_string()),
        ("duration", duration(summary.duration_ns)),
        ("processes", format!("{}{}", summary.processes, others.unwrap_or_default())),
        ("named", list(names.into_iter())),
        ("hosts", list(hosts.into_iter().map(String::from))),
        ("threads", summary.threads.to_string()),
        ("events", format!("{}, {} lost", summary.events, summary.lost_events)),
        ("messages", format!("{}, {} unmatched", summary.messages, summary.unmatched_messages)),
    ]);
    lines.retain(|(_, text)| !text.is_empty());
    let mut add_if = |number: u64, label, text: String| lines.extend((number > 0).then_some((label, text)));
    let unpaired = |number: u64, noun, lack, part: fn(&Unpaired<'_>) -> u64| {
        let names: Vec<_> = summary.unpaired.iter().filter(|counts| part(counts) > 0).collect();
        let names = list(names.into_iter().map(|counts| format!("{} ({})", counts.name, part(counts))));
        format!("{} without {lack}: {names}", count(number, noun))
    };
    let Summary { half_paused_messages: paused, stalled_ns, bad_names, omitted_events, .. } = *summary;
    let (ends, begins, escaped) =
        (summary.ends_without_begin, summary.begins_without_end, summary.escaped_names as u64);
    add_if(omitted_events, "omitted", format!("{} more, in the report alone", count(omitted_events, "event")));
    add_if(paused, "paused", format!("{} had one end in a pause", count(paused, "message")));
    add_if(stalled_ns, "stalled", format!("threads waited {} for the flusher", duration(stalled_ns)));
    add_if(bad_names, "bad input", format!("{} null, too long or out of range", count(bad_names, "name")));
    add_if(escaped, "bad input", format!("{} not in UTF-8, kept with \\xNN", count(escaped, "name")));
    add_if(ends, "bad input", unpaired(ends, "end", "a begin", |counts| counts.ends_without_begin));
    add_if(begins, "bad input", unpaired(begins, "begin", "an end", |counts| counts.begins_without_end));
    let fallbacks =
        summary.process_list.iter().filter(|process| process.clock == "monotonic" && process.threads > 0).count()
            as u64;
    add_if(fallbacks, "clock", format!("{} read CLOCK_MONOTONIC, not a cycle counter", count(fallbacks, "process")));
    lines.extend(summary.warnings.iter().map(|warning| ("warning", warning.clone())));
    lines.extend(summary.open_regions.iter().take(MOST_THREADS).map(|open| ("open", open.text.clone())));
    if let Some(more @ 1..) = summary.open_regions.len().checked_sub(MOST_THREADS) {
        lines.push(("open", format!("--json has those of {} more", count(more as u64, "thread"))));
    }
    lines.extend(summary.other_runs.iter().map(|run| ("other run", describe_run(run))));
    lines.iter().map(|(label, text)| format!("{:<11}{}\n", format!("{label}:"), one_line(text))).collect()
}
