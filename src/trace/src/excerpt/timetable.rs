//! For each rank, the new times of some recorded moments. Between two of them time runs evenly.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use kymo_format::scan::Bytes;

use super::TimeMap;
use crate::paraver::Records;
use crate::scratch::Scratch;
use crate::{Result, Trace};

/// A recorded time and its new one.
type Anchor = [u64; 2];
const PAGE_ANCHORS: usize = 128;

/// Each page starts with the last anchor of the one before.
#[derive(Default)]
struct Pages {
    /// The last recorded time in each, and where it is in the scratch file.
    stored: Vec<(u64, Range<u64>)>,
    last: Vec<Anchor>,
}

pub struct Timetable {
    scratch: Arc<Scratch>,
    ranks: Vec<Pages>,
    /// No new time is later.
    pub end: u64,
}

/// The stored page that was last read: its rank and number, and its anchors.
#[derive(Default)]
pub struct OpenPage(Option<(usize, usize)>, Vec<Anchor>);

impl Timetable {
    pub fn new(records: &Records) -> Self {
        let ranks = records.tasks().iter().map(|_| Pages { last: vec![[0, 0]], ..Pages::default() }).collect();
        Self { scratch: records.scratch.clone(), ranks, end: u64::MAX }
    }

    /// Neither time may be before the rank's last.
    pub fn add(&mut self, rank: usize, old: u64, new: u64) -> Result<()> {
        let Pages { stored, last } = &mut self.ranks[rank];
        last.push([old, new]);
        if last.len() == PAGE_ANCHORS {
            let bytes: Vec<u8> = last.as_flattened().iter().flat_map(|time| time.to_ne_bytes()).collect();
            stored.push((old, self.scratch.append(&bytes)?));
            last.drain(..PAGE_ANCHORS - 1);
        }
        Ok(())
    }

    /// A call that was recorded with no length has two new times. This gives its entry.
    pub fn earliest(&self, open: &mut OpenPage, rank: usize, time: u64) -> Result<u64> {
        self.convert(open, rank, time, time)
    }

    /// And this its exit.
    pub fn latest(&self, open: &mut OpenPage, rank: usize, time: u64) -> Result<u64> {
        self.convert(open, rank, time, time + 1)
    }

    /// Goes from the last anchor before `bound`.
    fn convert(&self, open: &mut OpenPage, rank: usize, time: u64, bound: u64) -> Result<u64> {
        let Pages { stored, last } = &self.ranks[rank];
        let number = stored.partition_point(|(last, _)| *last < bound);
        if let Some((_, place)) = stored.get(number).filter(|_| open.0 != Some((rank, number))) {
            let mut bytes = [[[0; 8]; 2]; PAGE_ANCHORS];
            self.scratch.fill(bytes.as_flattened_mut().as_flattened_mut(), place.start).map_err(Scratch::failure)?;
            *open = OpenPage(Some((rank, number)), bytes.map(|anchor| anchor.map(u64::from_ne_bytes)).into());
        }
        let page = if number < stored.len() { &open.1 } else { last };
        let next = page.partition_point(|[old, _]| *old < bound).max(1);
        let [old, new] = page[next - 1];
        let elapsed = match page.get(next) {
            Some(&[next_old, next_new]) if next_old - old != next_new - new => {
                (u128::from(time - old) * u128::from(next_new - new) / u128::from((next_old - old).max(1))) as u64
            }
            _ => time - old,
        };
        Ok(new.saturating_add(elapsed).min(self.end))
    }

    /// For the trace whose records it was made for.
    pub fn into_map(self, trace: &Trace) -> impl TimeMap + use<> {
        let ranks = trace.threads.iter().map(|thread| thread.task as usize).collect();
        ByThread { timetable: self, ranks, open: Mutex::default() }
    }
}

struct ByThread {
    timetable: Timetable,
    ranks: Vec<usize>,
    open: Mutex<OpenPage>,
}

impl TimeMap for ByThread {
    fn at(&self, thread: usize, old: u64) -> Result<u64> {
        self.timetable.earliest(&mut self.open.lock().unwrap_or_else(PoisonError::into_inner), self.ranks[thread], old)
    }

    fn cursor(&self, thread: usize) -> Box<dyn FnMut(u64) -> Result<u64> + '_> {
        let mut open = OpenPage::default();
        Box::new(move |old| self.timetable.earliest(&mut open, self.ranks[thread], old))
    }
}
