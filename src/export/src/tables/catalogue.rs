//! The small tables that say what the numbers in the others stand for.

use kymo_trace::paraver::numbers::state;
use kymo_trace::paraver::{EventTypes, Layout};
use kymo_trace::{Given, Identity, Result, Trace};

use super::schema::Cell::{Int32, Text};
use super::schema::{Store, Table, large, small};

/// The id that the program gave, or else the kernel's.
fn id(identity: &Identity, kernel: u32) -> String {
    match &identity.given {
        None => kernel.to_string(),
        Some(Given::Number(number)) => number.to_string(),
        Some(Given::Text(text)) => text.clone(),
        Some(Given::Nothing) => String::new(),
    }
}

pub fn fill(trace: &Trace, layout: &Layout, event_types: &[EventTypes], store: &mut impl Store) -> Result<()> {
    for name in trace.names_in_use() {
        let (file, line) = name.location.as_ref().map_or(("", 0), |(file, line)| (file, *line));
        store.row(Table::Names, [Text(&name.text), Text(&name.category), Text(file), small(line)])?;
    }
    for ((thread, identity), place) in trace.threads.iter().zip(&trace.thread_identities).zip(&layout.places) {
        let process = &trace.processes[thread.process];
        let (pid, tid) = (id(&process.identity, process.pid), id(identity, thread.tid));
        let [process_name, thread_name] =
            [&process.identity, identity].map(|own| Text(own.label.as_deref().unwrap_or("")));
        #[rustfmt::skip]
        store.row(Table::Thread, [
            small(place.task), small(place.thread), small(place.cpu), large(thread.start), large(thread.end),
            Text(&process.host), Text(&pid), Text(&tid), process_name, thread_name,
        ])?;
    }
    for (number, label) in (0..).zip(state::LABELS) {
        store.row(Table::StateLabels, [Int32(number), Text(label)])?;
    }
    for block in event_types {
        for (kind, label) in &block.types {
            store.row(Table::EventTypes, [small(*kind), Text(label)])?;
        }
        // Lanes share their values, which are listed once, for the first.
        for (value, label) in &block.values {
            store.row(Table::EventValues, [small(block.types[0].0), large(*value), Text(label)])?;
        }
    }
    Ok(())
}
