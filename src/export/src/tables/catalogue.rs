//! The small tables that say what the numbers in the others stand for.

use kymo_trace::paraver::numbers::event::FIRST_LANE;
use kymo_trace::paraver::{Labels, Layout};
use kymo_trace::{Given, Identity, Result, Trace};

use super::schema::Cell::Text;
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

pub fn fill(trace: &Trace, layout: &Layout, labels: &Labels, store: &mut impl Store) -> Result<()> {
    for name in trace.names_in_use() {
        let (file, line) = name.location.as_ref().map_or(("", 0), |(file, line)| (file, *line));
        store.row(Table::Names, [Text(&name.text), Text(&name.category), Text(file), small(line), Text(&name.path)])?;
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
    for (number, label) in &labels.states {
        store.row(Table::StateLabels, [small(*number), Text(label)])?;
    }
    for block in labels.event_types.iter() {
        for (place, (kind, label)) in block.types.iter().enumerate() {
            store.row(Table::EventTypes, [small(*kind), Text(label)])?;
            // Lanes can be thousands, so the values that they share are listed once, for the first.
            for (value, label) in block.values.iter().take_while(|_| place == 0 || *kind < FIRST_LANE) {
                store.row(Table::EventValues, [small(*kind), large(*value), Text(label)])?;
            }
        }
    }
    Ok(())
}
