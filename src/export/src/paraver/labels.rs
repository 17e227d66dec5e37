//! The `.pcf` and the `.row`.

use kymo_analysis::words::one_line;
use kymo_trace::paraver::{Labels, Records};

const OPTIONS: &str = "DEFAULT_OPTIONS

LEVEL               THREAD
UNITS               NANOSEC


DEFAULT_SEMANTIC

THREAD_FUNC         State As Is
";

/// A label is the rest of its line, and there must be one.
fn label(text: &str) -> String {
    if text.trim().is_empty() { format!("{text:?}") } else { one_line(text).into() }
}

pub fn pcf(labels: &Labels) -> String {
    if let Some(original) = &labels.original {
        return original.replace("\r\n", "\n");
    }
    let mut text = format!("{OPTIONS}\n\nSTATES\n");
    text.extend(labels.states.iter().map(|(number, label)| format!("{number}    {label}\n")));
    for block in labels.event_types.iter() {
        text += "\n\nEVENT_TYPE\n";
        text.extend(block.types.iter().map(|(kind, name)| format!("0    {kind}    {}\n", label(name))));
        if !block.values.is_empty() {
            text += "VALUES\n";
            text.extend(block.values.iter().map(|(value, name)| format!("{value}    {}\n", label(name))));
        }
    }
    text + "\n"
}

pub fn row(records: &Records) -> String {
    let level = |(level, names): &(String, Vec<String>)| {
        let lines: String = names.iter().map(|name| label(name) + "\n").collect();
        format!("LEVEL {level} SIZE {}\n{lines}", names.len())
    };
    match &records.labels.levels[..] {
        [] => level(&("THREAD".into(), records.objects.iter().map(ToString::to_string).collect())),
        levels => levels.iter().map(level).collect::<Vec<_>>().join("\n"),
    }
}
