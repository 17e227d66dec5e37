//! The rows of samples, and of the stacks and frames that they refer to.

use kymo_analysis::samples::Place;
use kymo_trace::paraver::Layout;
use kymo_trace::samples::{Sample, SampledThread};
use kymo_trace::sort::{Sorter, halves, join};
use kymo_trace::{Result, Trace};

use super::schema::Cell::Text;
use super::schema::{Store, Table, large, small};

/// A sample's task, its place in [`kymo_trace::samples::Samples::threads`], time, weight, stack, and event and region.
type Row = [u64; 6];

#[rustfmt::skip]
fn add_sample(trace: &Trace, layout: &Layout, store: &mut impl Store, row: Row) -> Result<()> {
    let [task, thread, time, weight, stack, rest] = row;
    let (SampledThread { thread, pid, tid, .. }, [event, region]) = (trace.samples.threads[thread as usize], halves(rest));
    store.turn_to(task as u32)?;
    store.row(Table::Sample, [
        small(task as u32), small(thread.map_or(0, |thread| layout.places[thread].thread)), small(pid), small(tid),
        large(time), large(weight), large(stack), small(event), small(region),
    ])
}

pub fn fill<S: Store>(trace: &Trace, layout: &Layout, store: &mut S) -> Result<()> {
    let (mut first_stack, mut by_task) = (0, Sorter::<6, 1>::new(trace));
    trace.read_samples(|batch| {
        for &Sample { time, weight, thread, event, stack, region, .. } in &batch.samples {
            let process = trace.samples.threads[thread as usize].process;
            let task = process.map_or(0, |process| trace.processes[process].task + 1);
            let rest = join([event, region.unwrap_or(-1i32 as u32)]);
            let row = [task.into(), thread.into(), time, weight, first_stack + u64::from(stack), rest];
            if S::SPLITS { by_task.push(row)? } else { add_sample(trace, layout, store, row)? }
        }
        for stack in 0..batch.stack_count() {
            for (depth, &frame) in (0..).zip(batch.stack(stack)) {
                store.row(Table::Stack, [large(first_stack + u64::from(stack)), small(depth), small(frame)])?;
            }
        }
        first_stack += u64::from(batch.stack_count());
        Ok(())
    })?;
    by_task.for_each_row(|row| add_sample(trace, layout, store, row))?;
    for frame in &trace.samples.frames {
        let Place { function, file, line, module } = Place::of(frame);
        store.row(
            Table::Frames,
            [Text(function), Text(module), Text(file), small(line), small(frame.is_inlined.into())],
        )?;
    }
    trace.samples.events.iter().try_for_each(|event| store.row(Table::SampledEvents, [Text(&event.name)]))
}
