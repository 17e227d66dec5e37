//! Tables of time and counts for each thread: kymo's own, and those that a Paraver configuration asks for.

pub mod bins;
pub mod configuration;
pub mod paramedir;
mod sections;
mod stays;
pub mod tally;
mod windows;

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use kymo_trace::paraver::numbers::state;
use kymo_trace::paraver::{Records, States};
use kymo_trace::{Error, Result};
use rayon::prelude::*;

pub const MAX_COLUMNS: usize = 100_000;
/// Of those that hold something, over all threads.
const MAX_CELLS: usize = 4_000_000;

fn for_each_thread<T: Send>(records: &Records, row: impl Fn(usize) -> Result<T> + Sync) -> Result<Vec<T>> {
    records.progress.begin("tabulating", records.objects.len() as u64);
    (0..records.objects.len())
        .into_par_iter()
        .map(|thread| row(thread).inspect(|_| records.progress.advance(1)))
        .collect()
}

/// As the `.row` has it.
pub fn thread_name(records: &Records, thread: usize) -> String {
    records.labels.level("THREAD").get(thread).cloned().unwrap_or_else(|| records.objects[thread].to_string())
}

fn state_name(records: &Records, state: i64) -> Option<String> {
    records.labels.states.get(&state.try_into().ok()?).cloned()
}

/// Stops a table as soon as it grows past the limits.
#[derive(Default)]
struct Budget(AtomicUsize);

impl Budget {
    /// For a row that has `columns` cells so far.
    fn add_cell(&self, records: &Records, columns: usize) -> Result<()> {
        let limit = match self.0.fetch_add(1, Ordering::Relaxed) {
            _ if columns >= MAX_COLUMNS => format!("{MAX_COLUMNS} columns"),
            MAX_CELLS.. => format!("{MAX_CELLS} cells"),
            _ => return Ok(()),
        };
        Err(Error::new(&records.path, format!("this histogram is past the limit of {limit}")))
    }
}

/// A thread's states from 0 to the trace's end, with each gap as Idle.
struct Gapless<'a> {
    states: States<'a>,
    now: u64,
    end: u64,
}

impl<'a> Gapless<'a> {
    fn new(records: &'a Records, thread: usize) -> Self {
        Self { states: records.states(thread), now: 0, end: records.header.duration }
    }

    #[inline]
    fn take(&mut self) -> Result<Option<(Range<u64>, u32)>> {
        while self.now < self.end {
            let (end, state) = match self.states.peek()?.unwrap_or(self.end) {
                begin if begin > self.now => (begin, state::IDLE),
                _ => self.states.take()?.map_or((self.end, state::IDLE), |own| (own.time.end, own.state)),
            };
            // A state of no length, or one that another covers, is passed over.
            if end > self.now {
                let end = end.min(self.end);
                return Ok(Some((std::mem::replace(&mut self.now, end)..end, state)));
            }
        }
        Ok(None)
    }
}
