//! A trace's summary, for people.

use std::collections::{BTreeMap, BTreeSet};

use kymo_analysis::summary::estimate::Estimate;
use kymo_analysis::summary::header::HeaderFacts;
use kymo_analysis::summary::{Summary, Unpaired};
use kymo_analysis::words::{count, duration, list, numbered, one_line, size, spans};
use kymo_format::category;
use kymo_format::measurement::Setting;
use kymo_trace::{Alignment, Format, Run};

use crate::text::date;

/// How many threads' open regions are shown.
const MOST_THREADS: usize = 64;

/// A label and its text. One without text is left out.
type Line = (&'static str, String);

fn describe_run(run: &Run) -> String {
    format!("{}, {}: {}", run.id, date(run.started_ns, "%F %T UTC"), run.command.join(" "))
}

pub(crate) fn setting_text(setting: &Setting) -> String {
    match setting {
        Setting::Switch(is_on) => is_on.to_string(),
        Setting::Number(number) => number.to_string(),
        Setting::Text(text) => text.clone(),
        Setting::List(words) => words.join(","),
    }
}

/// `changes` are the measurement's attributes that differ from their defaults.
pub fn text(summary: &Summary<'_>, changes: &[&str]) -> String {
    let mut lines = Vec::from_iter(summary.verdict.sentences.iter().map(|sentence| ("verdict", sentence.clone())));
    lines.extend(provenance(summary, changes));
    lines.extend(contents(summary));
    lines.extend(summary.sampled_events.iter().map(|event| {
        (
            "sampled",
            format!("{}: {} of weight {}", event.name, count(event.total.samples, "sample"), event.total.weight),
        )
    }));
    lines.extend(summary.estimate.iter().flat_map(estimate));
    lines.extend(summary.alignment.into_iter().flat_map(alignment));
    lines.extend(trouble(summary));
    lines.extend(summary.other_runs.iter().map(|run| ("other run", describe_run(run))));
    lines.retain(|(_, text)| !text.is_empty());
    let width = lines.iter().map(|(label, _)| label.len() + 2).max().unwrap_or(0).max(11);
    lines.iter().map(|(label, text)| format!("{:<width$}{}\n", format!("{label}:"), one_line(text))).collect()
}

fn distinct(texts: impl Iterator<Item = String>) -> String {
    list(texts.filter(|text| !text.is_empty()).collect::<BTreeSet<_>>().into_iter())
}

/// What made the trace.
fn provenance(summary: &Summary<'_>, changes: &[&str]) -> Vec<Line> {
    let mut lines = vec![match summary.format {
        Format::Kymo => ("run", describe_run(summary.run)),
        other => ("format", other.title().into()),
    }];
    lines.extend(summary.md5.clone().map(|digest| ("md5", digest)));
    lines.extend(summary.header.iter().flat_map(header));
    if let Some(measurement) = summary.measurement {
        let setting = |name: &&str| Some(format!("{name}={}", setting_text(measurement.attributes.get(*name)?)));
        let settings = changes.iter().filter_map(setting).collect::<Vec<_>>().join(" ");
        let name = &measurement.name;
        lines.push(("measured", if settings.is_empty() { name.clone() } else { format!("{name} ({settings})") }));
    }
    let processes = || summary.process_list.iter();
    if processes().any(|process| process.command != summary.run.command) {
        lines.push(("commands", distinct(processes().map(|process| process.command.join(" ")))));
    }
    lines.push(("hosts", distinct(processes().map(|process| process.host.into()))));
    let mut facts = BTreeMap::<_, Vec<_>>::new();
    processes().flat_map(|process| process.facts).for_each(|(key, text)| facts.entry(key).or_default().push(text));
    let variables = facts.extract_if(.., |key, _| key.starts_with(category::MPIT)).count() as u64;
    // An MPI library describes itself in many lines, of which the first has its version.
    let first_line = |text: &String| text.lines().next().unwrap_or("").split_whitespace().collect::<Vec<_>>().join(" ");
    let fact = |(key, texts): (&String, Vec<_>)| match (key.as_str(), distinct(texts.into_iter().map(first_line))) {
        ("not_recorded", attributes) => ("without", format!("{attributes}, whose probe was not loaded")),
        (_, text) => ("with", format!("{key} {text}")),
    };
    lines.extend(facts.into_iter().map(fact));
    lines.extend(
        (variables > 0).then(|| ("with", format!("{} of MPI, which --json has", count(variables, "control variable")))),
    );
    lines.extend(
        summary
            .nothing_seen
            .iter()
            .map(|attribute| ("unused", format!("{attribute} was on, but nothing of it was seen"))),
    );
    lines
}

fn header(facts: &HeaderFacts<'_>) -> [Line; 7] {
    let threads = |&[threads, node]: &[u32; 2]| format!("{threads} on node {node}");
    [
        ("captured", facts.captured.into()),
        ("ns_elapsed", facts.ns_elapsed.to_string()),
        ("nodes", facts.nodes.to_string()),
        ("procs_per_node", list(facts.procs_per_node.iter().map(u32::to_string))),
        ("num_appl", facts.num_appl.to_string()),
        ("commsize", facts.commsize.to_string()),
        ("rank_threads", list(facts.rank_threads.iter().map(threads))),
    ]
}

fn contents(summary: &Summary<'_>) -> [Line; 8] {
    let names: Vec<_> = summary.process_list.iter().filter_map(|process| process.name.clone()).collect();
    let others = (summary.other_processes > 0).then(|| format!(" and {} that are not ranks", summary.other_processes));
    let left_out = (!summary.left_out_ranks.is_empty()).then(|| {
        let ranks = numbered("rank", &spans(summary.left_out_ranks.iter().copied()));
        let messages = count(summary.messages_with_left_out_ranks, "message");
        format!("{ranks} of {}, by the measurement, and one end of {messages}", summary.ranks)
    });
    let events = match summary.profile_only {
        true => format!("{} summed into a profile, without a timeline", summary.omitted_events),
        false => summary.events.to_string(),
    };
    [
        ("complete", summary.complete.to_string()),
        ("duration", duration(summary.duration_ns)),
        ("processes", format!("{}{}", summary.processes, others.unwrap_or_default())),
        ("left out", left_out.unwrap_or_default()),
        ("named", list(names.into_iter())),
        ("threads", summary.threads.to_string()),
        ("events", format!("{events}, {} lost", summary.lost_events)),
        ("messages", format!("{}, {} unmatched", summary.messages, summary.unmatched_messages)),
    ]
}

fn estimate(estimate: &Estimate<'_>) -> Vec<Line> {
    let mut lines = vec![("estimate", format!("a full trace would take {}", size(estimate.trace_bytes)))];
    lines.extend(estimate.leave_out.iter().map(|filler| {
        let (calls, each, bytes) = (count(filler.calls, "call"), duration(filler.ns_per_call), size(filler.bytes));
        ("leave out", format!("{}: {calls} of {each}, about {bytes}", filler.name))
    }));
    if !estimate.leave_out.is_empty() {
        let (patterns, rest) = (estimate.exclude.replace('\'', r"'\''"), size(estimate.trace_bytes_without));
        lines.push(("estimate", format!("about {rest} with --exclude='{patterns}'")));
    }
    lines
}

fn alignment(alignment: &Alignment) -> Vec<Line> {
    let Some((reference, others)) = alignment.nodes.split_first() else { return Vec::new() };
    let mut others: Vec<_> = others.iter().collect();
    others.sort_by_key(|node| std::cmp::Reverse(node.offset_ns.unsigned_abs()));
    let corrections = list(others.into_iter().map(|node| {
        let (sign, offset) = (if node.offset_ns < 0 { '-' } else { '+' }, duration(node.offset_ns.unsigned_abs()));
        format!("{} by {sign}{offset} and {:+.2} ppm", node.host, node.drift_ppm)
    }));
    let error = match alignment.error_ns {
        Some(ns) => format!("the remaining error is estimated at {}", duration(ns)),
        None => "the remaining error is unknown, as not every node has messages in both directions".into(),
    };
    let violations = count(alignment.violations, "violation");
    vec![
        ("clocks", format!("corrected to that of {}: {corrections}", reference.host)),
        ("clocks", format!("{error}; {violations} (messages that arrive before they are sent)")),
    ]
}

fn trouble(summary: &Summary<'_>) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut add_if = |number: u64, label, text: String| lines.extend((number > 0).then_some((label, text)));
    let unpaired = |number: u64, noun, lack, part: fn(&Unpaired<'_>) -> u64| {
        let names: Vec<_> = summary.unpaired.iter().filter(|counts| part(counts) > 0).collect();
        let names = list(names.into_iter().map(|counts| format!("{} ({})", counts.name, part(counts))));
        format!("{} without {lack}: {names}", count(number, noun))
    };
    let Summary { half_paused_messages: paused, stalled_ns, bad_names, .. } = *summary;
    let omitted_events = if summary.profile_only { 0 } else { summary.omitted_events };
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
    lines
}
