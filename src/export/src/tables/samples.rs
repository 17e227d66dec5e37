//! The rows of samples, and of the stacks and frames that they refer to.

use kymo_analysis::samples::Place;
use kymo_trace::paraver::Layout;
use kymo_trace::samples::{Sample, SampledThread};
use kymo_trace::{Result, Trace};

use super::schema::Cell::{Int32, Text};
use super::schema::{Store, Table, large, small};

pub fn fill(trace: &Trace, layout: &Layout, store: &mut impl Store) -> Result<()> {
    let mut first_stack = 0;
    trace.read_samples(|batch| {
        for &Sample { time, weight, thread, event, stack, region, .. } in &batch.samples {
            let SampledThread { process, thread, pid, tid } = trace.samples.threads[thread as usize];
            let task = process.map_or(0, |process| trace.processes[process].task + 1);
            #[rustfmt::skip]
            store.row(Table::Sample, [
                small(task), small(thread.map_or(0, |thread| layout.places[thread].thread)), small(pid), small(tid),
                large(time), large(weight), large(first_stack + u64::from(stack)),
                small(event), region.map_or(Int32(-1), small),
            ])?;
        }
        for stack in 0..batch.stack_count() {
            for (depth, &frame) in (0..).zip(batch.stack(stack)) {
                store.row(Table::Stack, [large(first_stack + u64::from(stack)), small(depth), small(frame)])?;
            }
        }
        first_stack += u64::from(batch.stack_count());
        Ok(())
    })?;
    for frame in &trace.samples.frames {
        let Place { function, file, line, module } = Place::of(frame);
        store.row(
            Table::Frames,
            [Text(function), Text(module), Text(file), small(line), small(frame.is_inlined.into())],
        )?;
    }
    trace.samples.events.iter().try_for_each(|event| store.row(Table::SampledEvents, [Text(&event.name)]))
}
