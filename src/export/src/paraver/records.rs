//! Brings states, events and messages into one order of time, and writes their lines.

use std::ops::Range;

use kymo_trace::messages::{Chronology, Message};
use kymo_trace::paraver::numbers::event;
use kymo_trace::paraver::{Layout, Place, Sink};
use kymo_trace::sort::{Sorted, Sorter};
use kymo_trace::{Result, Trace};

use crate::output::Output;
use crate::text::{Short, put};

const PROGRESS_STEP: u64 = 1 << 16;

/// Rows of: the time; the thread times two, plus one for an event; the state or event type; the length or the value.
pub struct Collector(pub Sorter<4, 2>);

impl Collector {
    pub fn new(trace: &Trace) -> Self {
        Self(Sorter::new(trace))
    }
}

impl Sink for Collector {
    #[inline(always)]
    fn state(&mut self, thread: usize, time: Range<u64>, state: u32) -> Result<()> {
        self.0.push([time.start, 2 * thread as u64, state.into(), time.end - time.start])
    }

    #[inline(always)]
    fn event(&mut self, thread: usize, time: u64, kind: u32, value: i64) -> Result<()> {
        self.0.push([time, 2 * thread as u64 + 1, kind.into(), value as u64])
    }
}

/// Replay looks for a collective's sizes, root and communicator on the line of its entry.
fn is_detail(kind: u64) -> bool {
    (event::BYTES_SENT.into()..=event::COMMUNICATOR.into()).contains(&kind)
}

pub fn write(
    trace: &Trace,
    layout: &Layout,
    records: &Sorted<4, 2>,
    messages: &Chronology,
    output: &mut Output,
) -> Result<()> {
    let object = |Place { task, thread, cpu }: &Place| Short::new(&format!(":{cpu}:1:{task}:{thread}:"));
    let objects: Vec<Short> = layout.places.iter().map(object).collect();
    trace.progress.begin("writing", records.rows());
    let (mut rows, mut messages) = (records.walk(), messages.messages());
    let mut message = messages.next().transpose()?;
    for step in 1u64.. {
        while let Some(due) = message.filter(|due| rows.peek().is_none_or(|&[time, ..]| due.physical_send < time)) {
            write_message(&mut output.block, &objects, due);
            output.pass_on()?;
            message = messages.next().transpose()?;
        }
        let Some([time, owner, kind, value]) = rows.take()? else { break };
        let (block, object) = (&mut output.block, &objects[(owner / 2) as usize]);
        if owner % 2 == 0 {
            put!(block, "1", object, time, ":", time + value, ":", kind, "\n");
        } else {
            put!(block, "2", object, time, ":", kind, ":", value as i64);
            while let Some([.., kind, value]) = rows.take_if(|next| is_detail(next[2]) && next[..2] == [time, owner])? {
                put!(block, ":", kind, ":", value as i64);
            }
            put!(block, "\n");
        }
        output.pass_on()?;
        if step.is_multiple_of(PROGRESS_STEP) {
            trace.progress.advance(PROGRESS_STEP);
        }
    }
    Ok(())
}

fn write_message(block: &mut Vec<u8>, objects: &[Short], message: Message) {
    put!(block, "3", &objects[message.sender], message.logical_send, ":", message.physical_send);
    put!(block, &objects[message.receiver], message.logical_receive, ":", message.physical_receive);
    put!(block, ":", message.bytes, ":", message.tag, "\n");
}
