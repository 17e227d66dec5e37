//! The same events at other times.

use std::sync::Arc;

use super::wrap::{Edit, Editor, Wrapper, drop_totals};
use crate::{Event, Process, Result, Thread, Trace, What};

type Cursor<'a> = Box<dyn FnMut(u64) -> Result<u64> + 'a>;

/// For each thread, by its index, a function from old times to new ones that never decreases.
pub trait TimeMap: Send + Sync {
    fn at(&self, thread: usize, old: u64) -> Result<u64>;

    /// The same function, for a caller whose times never decrease.
    fn cursor(&self, thread: usize) -> Box<dyn FnMut(u64) -> Result<u64> + '_>;
}

impl Trace {
    /// What holds for a whole process, such as a pause, follows its first thread.
    pub fn retimed(self, map: impl TimeMap + 'static) -> Result<Self> {
        let (original, retiming) = (Arc::new(self), Arc::new(Retiming(map)));
        let mut wrapper = Wrapper::new(original.clone(), retiming.clone());
        let map = &retiming.0;
        for (source, old) in original.processes.iter().enumerate() {
            let retimed = |thread: &Thread| {
                let (start, end) = (map.at(thread.index, thread.start)?, map.at(thread.index, thread.end)?);
                Ok(Thread { start, end, ..*thread })
            };
            let threads = original.threads[old.threads.clone()].iter().map(retimed).collect::<Result<Vec<_>>>()?;
            let at = |time| threads.first().map_or(Ok(time), |first| map.at(first.index, time));
            let mut process = Process {
                start: threads.iter().map(|thread| thread.start).fold(at(old.start)?, u64::min),
                end: threads.iter().map(|thread| thread.end).fold(at(old.end)?, u64::max),
                pauses: old.pauses.iter().map(|pause| Ok(at(pause.start)?..at(pause.end)?)).collect::<Result<_>>()?,
                first_gap: old.first_gap.map(at).transpose()?,
                memory: None,
                ..old.clone()
            };
            drop_totals(&mut process, true);
            wrapper.add(source, process, threads);
        }
        Ok(wrapper.trace)
    }
}

struct Retiming<M>(M);

impl<M: TimeMap + 'static> Edit for Retiming<M> {
    fn editor<'a>(&'a self, _: &'a Trace, thread: &Thread) -> Box<dyn Editor + 'a> {
        Box::new(Retimer { map: &self.0, thread: thread.index, cursor: self.0.cursor(thread.index) })
    }
}

struct Retimer<'a> {
    map: &'a dyn TimeMap,
    thread: usize,
    cursor: Cursor<'a>,
}

impl Editor for Retimer<'_> {
    fn batch(&mut self, events: &[Event], out: &mut Vec<Event>) -> Result<()> {
        for event in events {
            let (old, mut what) = (event.time, event.what);
            let time = (self.cursor)(old)?;
            let at = |other| if other == old { Ok(time) } else { self.map.at(self.thread, other) };
            match &mut what {
                What::Complete { duration, .. } | What::Overlap { duration, .. } => {
                    *duration = at(old + *duration)?.saturating_sub(time);
                }
                What::Send(transfer) | What::Receive(transfer) => transfer.posted = at(transfer.posted)?.min(time),
                What::Stall(waited) => *waited = time.saturating_sub(at(old.saturating_sub(*waited))?),
                _ => {}
            }
            out.push(Event { time, what, arguments: event.arguments.clone() });
        }
        Ok(())
    }
}
