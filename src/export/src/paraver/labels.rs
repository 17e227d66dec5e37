//! The `.pcf` and the `.row`.

use kymo_analysis::words::one_line;
use kymo_trace::paraver::numbers::state;
use kymo_trace::paraver::{EventTypes, Layout};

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

pub fn pcf(blocks: &[EventTypes]) -> String {
    let mut text = format!("{OPTIONS}\n\nSTATES\n");
    text.extend(state::LABELS.iter().enumerate().map(|(number, label)| format!("{number}    {label}\n")));
    for block in blocks {
        text += "\n\nEVENT_TYPE\n";
        text.extend(block.types.iter().map(|(kind, name)| format!("0    {kind}    {}\n", label(name))));
        if !block.values.is_empty() {
            text += "VALUES\n";
            text.extend(block.values.iter().map(|(value, name)| format!("{value}    {}\n", label(name))));
        }
    }
    text + "\n"
}

pub fn row(layout: &Layout) -> String {
    let level = |level: &str, names: Vec<String>| format!("LEVEL {level} SIZE {}\n{}\n", names.len(), names.join("\n"));
    let hosts = layout.nodes.iter().flat_map(|node| (0..node.cpus).map(|_| label(&node.host)));
    let threads = (1..).zip(&layout.tasks).flat_map(|(number, task)| (1..=task.threads).map(move |own| (number, own)));
    [
        level("CPU", (1..).zip(hosts).map(|(cpu, host)| format!("{cpu}.{host}")).collect()),
        level("NODE", layout.nodes.iter().map(|node| label(&node.host)).collect()),
        level("THREAD", threads.map(|(task, thread)| format!("THREAD 1.{task}.{thread}")).collect()),
    ]
    .join("\n")
}
