//! What a profile says of its run, as the XML of TAU's files or as rows.

use kymo_trace::{Process, Trace};

use super::timers::Sheet;
use crate::info::setting_text;
use crate::labels;

type Attribute = (String, String);

pub struct Metadata<'a> {
    trace: &'a Trace,
    /// With `metadata_merge`, what all processes share. Only the first thread has it.
    shared: Vec<Attribute>,
    is_first: bool,
}

/// Text for an element, on one line. Hatchet would take a `#` for the end of its column names.
pub fn xml(text: &str) -> String {
    labels::xml(text).replace('#', "&#35;")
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

    /// Those of the next thread.
    pub fn take(&mut self, process: &Process, sheet: &Sheet) -> Vec<Attribute> {
        let mut own = attributes(self.trace, process);
        if !std::mem::take(&mut self.is_first) {
            own.retain(|attribute| !self.shared.contains(attribute));
        }
        own.extend((sheet.threads != 1).then(|| ("Threads Summed".into(), sheet.threads.to_string())));
        own.extend(labels::summed_thread(self.trace, process, sheet.thread).map(|name| ("Thread Name".into(), name)));
        // Readers take the first value for the metric.
        own.insert(0, ("Metric Name".into(), "TIME".into()));
        own
    }

    /// The same as a `metadata` element.
    pub fn element(&mut self, process: &Process, sheet: &Sheet) -> String {
        let element = |(name, value): Attribute| {
            format!("<attribute><name>{}</name><value>{}</value></attribute>", xml(&name), xml(&value))
        };
        let elements: String = self.take(process, sheet).into_iter().map(element).collect();
        format!("<metadata>{elements}</metadata>")
    }
}
