//! What one process has recorded and not yet committed.

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use kymo_format::dasf::frame;
use rustix::io::Errno;

use super::queue_files::QueueFiles;
use super::segment::Segment;
use crate::boundary::guest::{self, Guest};
use crate::boundary::profiler_api::memory::Memory;
use crate::error::{Error, Status};
use crate::trouble;

const FIRST_SEGMENT_BYTES: usize = 16 << 10;
/// A commit copies a segment while recording waits, so they stay short.
const LAST_SEGMENT_BYTES: usize = 1 << 20;
const SPARE_SEGMENTS: usize = 2;

#[derive(Default)]
pub struct Queue {
    /// Oldest first. Only a commit removes any, or puts any before the last.
    pub segments: VecDeque<Segment>,
    spare: Vec<Segment>,
    framed: Vec<u8>,
    /// The records since a commit was last asked for.
    pub count: u64,
    /// Whether a background thread will look for due records again before it ends.
    pub is_attended: bool,
    pub is_closed: bool,
    /// Whether the last commit is over too.
    pub is_released: bool,
}

impl Queue {
    /// Without `files`, the queue is in memory only.
    pub fn push(&mut self, body: &[u8], prefix_bytes: usize, files: Option<&QueueFiles>) -> Result<(), Error> {
        self.framed.clear();
        frame(body, prefix_bytes, &mut self.framed).map_err(|fault| Error::new(Status::TooLarge, fault))?;
        let bytes = self.framed.len();
        if !self.segments.back().is_some_and(|last| last.has_room(bytes)) {
            let next = self.spare.pop_if(|spare| spare.has_room(bytes)).or_else(|| {
                let last = self.segments.back().map_or(0, Segment::capacity);
                let usual = (4 * last).clamp(FIRST_SEGMENT_BYTES, LAST_SEGMENT_BYTES);
                let size = usual.max(Memory::HEADER_BYTES + bytes);
                guest::visit(|guest| new_segment(guest, size, prefix_bytes, files)).flatten()
            });
            self.segments.push_back(next.ok_or(Error::fixed(Status::Write, c"there is no memory for the queue"))?);
        }
        self.segments.back_mut().expect("there is one with room").push(&self.framed);
        self.count += 1;
        Ok(())
    }

    pub fn make_due(&mut self) {
        self.segments.iter_mut().for_each(Segment::make_due);
        self.count = 0;
    }

    pub fn has_due(&self) -> bool {
        self.segments.iter().any(|segment| !segment.due().is_empty())
    }

    /// Takes out the first segment if all of it is committed, unless it can be filled again.
    pub fn retire(&mut self) -> Option<Segment> {
        while let Some(mut first) = self.segments.pop_front_if(|first| first.is_done()) {
            if first.is_adopted || first.capacity() > LAST_SEGMENT_BYTES {
                return Some(first);
            }
            first.clear();
            if self.segments.is_empty() {
                self.segments.push_back(first);
                break;
            }
            self.spare.push(first);
            self.spare.sort_unstable_by_key(Segment::capacity);
            if self.spare.len() > SPARE_SEGMENTS {
                return Some(self.spare.remove(0));
            }
        }
        None
    }

    /// Files with uncommitted records are left for the next profiler, and the others are removed.
    pub fn release(&mut self) {
        *self = Self { is_closed: true, is_released: true, ..Self::default() };
    }
}

fn new_segment(guest: &Guest, size: usize, prefix_bytes: usize, files: Option<&QueueFiles>) -> Option<Segment> {
    static WARNED: AtomicBool = AtomicBool::new(false);
    if let Some(files) = files {
        match files.create(guest, size) {
            Ok((memory, file)) => return Some(Segment::new(memory, Some(file), prefix_bytes)),
            // The commit will report a missing directory.
            Err(cause) if cause == Errno::NOENT || WARNED.swap(true, Relaxed) => {}
            Err(cause) => {
                let place = files.directory.display();
                trouble::say(guest, format_args!("can't keep a queue in {place}: {cause}; a kill would lose it"));
            }
        }
    }
    Some(Segment::new(Memory::anonymous(size).ok()?, None, prefix_bytes))
}
