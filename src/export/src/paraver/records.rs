//! Merges the threads' states and events and the messages into one order of time, and writes their lines.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use kymo_trace::Result;
use kymo_trace::paraver::numbers::event;
use kymo_trace::paraver::{Communication, Entries, Object, Records, States};

use crate::output::Output;
use crate::text::{Short, put};

const PROGRESS_STEP: u64 = 1 << 16;

/// Other tools look for a call's sizes, source lines and callers on the line of its entry.
#[inline(always)]
fn is_detail(kind: u32) -> bool {
    let lines = event::OPENMP_PARALLEL + event::LINE_OFFSET..event::OPENMP_PARALLEL + 2 * event::LINE_OFFSET;
    (event::BYTES_SENT..=event::COMMUNICATOR).contains(&kind)
        || lines.contains(&kind)
        || (70_000_000..event::INSTANT).contains(&kind)
}

struct Thread<'a> {
    states: States<'a>,
    lines: Entries<'a>,
    /// Its CPU, and the fields that name it there.
    name: (u32, Short),
    object: Object,
}

fn fields(cpu: u32, Object { application, task, thread }: Object) -> (u32, Short) {
    (cpu, Short::new(&format!(":{cpu}:{application}:{task}:{thread}:")))
}

#[inline(always)]
fn on_cpu(name: &mut (u32, Short), cpu: u32, object: Object) -> &Short {
    if name.0 != cpu {
        *name = fields(cpu, object);
    }
    &name.1
}

impl Thread<'_> {
    /// Writes its records up to and with the time `last`. Gives how many they were, and the time of the next.
    fn write(&mut self, last: u64, output: &mut Output) -> Result<(u64, Option<u64>)> {
        let (mut count, mut open_line) = (0, None);
        loop {
            let (state_time, line_time) =
                (self.states.peek()?.unwrap_or(u64::MAX), self.lines.peek()?.unwrap_or(u64::MAX));
            let next = state_time.min(line_time);
            if open_line != Some(next) {
                output.pass_on()?;
                if next > last || next == u64::MAX || count >= PROGRESS_STEP {
                    return Ok((count, Some(next).filter(|&next| next != u64::MAX)));
                }
            }
            let block = &mut output.block;
            if state_time == next
                && let Some(state) = self.states.take()?
            {
                let name = on_cpu(&mut self.name, state.cpu, self.object);
                put!(block, "1", name, next, ":", state.time.end, ":", state.state, "\n");
                (count, open_line) = (count + 1, None);
            } else if let Some(line) = self.lines.take()? {
                match open_line.replace(next) == Some(next) && is_detail(line.pairs[0].0) && line.cpu == self.name.0 {
                    true => _ = block.pop(),
                    false => put!(block, "2", on_cpu(&mut self.name, line.cpu, self.object), next),
                }
                line.pairs.iter().for_each(|&(kind, value)| put!(block, ":", kind, ":", value));
                put!(block, "\n");
                count += line.pairs.len() as u64;
            }
        }
    }
}

pub fn write(records: &Records, output: &mut Output) -> Result<()> {
    let all = 0..records.objects.len();
    records.progress.begin("writing", all.clone().flat_map(|thread| records.counts(thread)).sum());
    let thread = |(thread, &object)| Thread {
        states: records.states(thread),
        lines: records.lines(thread),
        name: fields(0, object),
        object,
    };
    let mut threads: Vec<_> = records.objects.iter().enumerate().map(thread).collect();
    let mut waiting: BinaryHeap<_> = all.map(|thread| Reverse((0, thread))).collect();
    let (mut messages, mut unreported) = (records.messages(), 0);
    let mut message = messages.next().transpose()?;
    loop {
        let due = message.map_or(u64::MAX, |(message, _)| message.physical_send);
        if waiting.peek().is_some_and(|&Reverse((time, _))| time <= due)
            && let Some(Reverse((_, thread))) = waiting.pop()
        {
            let last = waiting.peek().map_or(due, |&Reverse((time, _))| time.min(due));
            let (count, next) = threads[thread].write(last, output)?;
            waiting.extend(next.map(|time| Reverse((time, thread))));
            unreported += count;
            if unreported >= PROGRESS_STEP {
                records.progress.advance(std::mem::take(&mut unreported));
            }
            continue;
        }
        let Some(due) = message else { return Ok(()) };
        write_message(&mut output.block, &mut threads, due);
        output.pass_on()?;
        message = messages.next().transpose()?;
    }
}

fn write_message(block: &mut Vec<u8>, threads: &mut [Thread<'_>], (message, cpus): Communication) {
    let Thread { name, object, .. } = &mut threads[message.sender];
    put!(block, "3", on_cpu(name, cpus[0], *object), message.logical_send, ":", message.physical_send);
    let Thread { name, object, .. } = &mut threads[message.receiver];
    put!(block, on_cpu(name, cpus[1], *object), message.logical_receive, ":", message.physical_receive);
    put!(block, ":", message.bytes as i64, ":", message.tag, "\n");
}
