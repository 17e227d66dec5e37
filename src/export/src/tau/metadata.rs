//! What a profile says of its run, as the XML that both of TAU's formats use.

use kymo_analysis::words::one_line;
use kymo_trace::{Process, Trace};

use super::timers::Sheet;
use crate::info::setting_text;

type Attribute = (String, String);

pub struct Metadata<'a> {
    trace: &'a Trace,
    /// With `metadata_merge`, what all processes share. Only the first thread has it.
    shared: Vec<Attribute>,
    is_first: bool,
}

/// Text for an element, on one line. Hatchet would take a `#` for the end of its column names.
pub fn xml(text: &str) -> String {
    let letter = |letter: char| match letter {
        '&' => "&amp;".into(),
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '#' => "&#35;".into(),
        '\u{fffe}' | '\u{ffff}' => letter.escape_default().to_string(),
        _ => letter.to_string(),
    };
    one_line(text).chars().map(letter).collect()
}

/// In microseconds since 1970.
pub fn timestamp(trace: &Trace, time: u64) -> u64 {
    trace.run.started_ns.saturating_add(time) / 1000
}

fn attributes(trace: &Trace, process: &Process) -> Vec<Attribute> {
    let own = [
        ("Hostname", process.host.clone()),
        ("pid", process.pid.to_string()),
        ("Executable", process.command.first().cloned().unwrap_or_default()),
        ("Command Line", process.command.join(" ")),
        ("Starting Timestamp", timestamp(trace, process.start).to_string()),
        ("Ending Timestamp", timestamp(trace, process.end).to_string()),
        ("Process Name", process.identity.name().unwrap_or_default()),
        ("Measurement", trace.measurement.as_ref().map(|measurement| measurement.name.clone()).unwrap_or_default()),
    ];
    let settings = trace.measurement.iter().flat_map(|measurement| &measurement.attributes);
    let settings = settings.map(|(name, value)| (format!("KYMO_{}", name.to_uppercase()), setting_text(value)));
    let all = own.into_iter().map(|(name, value)| (name.into(), value)).chain(process.facts.clone()).chain(settings);
    all.filter(|(_, value)| !value.is_empty()).collect()
}

impl<'a> Metadata<'a> {
    pub fn of(trace: &'a Trace) -> Self {
        let merges = trace.measurement.as_ref().is_none_or(|measurement| measurement.is_on("metadata_merge"));
        let of_each = trace.processes.iter().filter(|_| merges).map(|process| attributes(trace, process));
        let common = |mut shared: Vec<Attribute>, more: Vec<Attribute>| {
            shared.retain(|attribute| more.contains(attribute));
            shared
        };
        Self { trace, shared: of_each.reduce(common).unwrap_or_default(), is_first: true }
    }

    /// The `metadata` element of the next thread.
    pub fn take(&mut self, process: &Process, sheet: &Sheet) -> String {
        let mut own = attributes(self.trace, process);
        if !std::mem::take(&mut self.is_first) {
            own.retain(|attribute| !self.shared.contains(attribute));
        }
        own.extend((sheet.threads != 1).then(|| ("Threads Summed".into(), sheet.threads.to_string())));
        let timeline = process.threads.clone().nth(sheet.thread as usize).filter(|_| process.totals.is_none());
        let name = timeline.and_then(|thread| self.trace.thread_identities[thread].name());
        own.extend(name.map(|name| ("Thread Name".into(), name)));
        let element = |(name, value): Attribute| {
            format!("<attribute><name>{}</name><value>{}</value></attribute>", xml(&name), xml(&value))
        };
        // Readers take the first value for the metric.
        let elements: String = [("Metric Name".into(), "TIME".into())].into_iter().chain(own).map(element).collect();
        format!("<metadata>{elements}</metadata>")
    }
}
