//! One process's queue for one file, and the commits that move it there.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use kymo_format::dasf::{Item, Reader};
use rustix::fs::{OFlags, stat};
use rustix::thread::nanosleep;

use super::Options;
use super::lock::Lock;
use super::queue::Queue;
use super::queue_files::QueueFiles;
use super::registry::CLOSED;
use super::segment::{Attempt, Segment};
use super::target::{self, Target};
use crate::boundary::guest::{self, Guest};
use crate::boundary::profiler_api::background;
use crate::database::FILE_MODE;
use crate::error::{Error, Status};

/// Between tries for the lock. DASF's own writers try every 250 ms.
const FIRST_PAUSE: Duration = Duration::from_micros(200);
const LONGEST_PAUSE: Duration = Duration::from_millis(20);

pub struct Committer {
    path: PathBuf,
    options: Options,
    /// A device has no directory to keep a queue in.
    files: Option<QueueFiles>,
    queue: Lock<Queue>,
    /// Held for a whole commit, and taken before `queue`. It keeps the buffer that is written.
    turn: Lock<Vec<u8>>,
}

impl Committer {
    pub fn new(path: PathBuf, options: Options) -> Self {
        let is_special = stat(&path).is_ok_and(|status| !rustix::fs::FileType::from_raw_mode(status.st_mode).is_file());
        let files = guest::visit(|guest| QueueFiles::beside(guest, &path)).filter(|_| !is_special);
        Self { path, options, files, queue: Lock::default(), turn: Lock::default() }
    }

    fn open_queue<T>(&self, work: impl FnOnce(&mut Queue) -> Result<T, Error>) -> Result<T, Error> {
        self.queue.with(|queue| if queue.is_closed { Err(CLOSED) } else { work(queue) })?
    }

    /// Deals with what dead processes left: it is committed in the background, or goes with the old file.
    pub fn start(self: &Arc<Self>) -> Result<(), Error> {
        if self.options.remove_old_output_file {
            guest::visit(|guest| self.orphans(guest).iter_mut().for_each(Segment::clear));
            return Ok(());
        }
        self.adopt()?;
        if self.open_queue(|queue| Ok(queue.has_due() && !std::mem::replace(&mut queue.is_attended, true)))? {
            self.commit_in_background();
        }
        Ok(())
    }

    pub fn record(self: &Arc<Self>, body: &[u8]) -> Result<(), Error> {
        let needs_thread = self.open_queue(|queue| {
            let files = self.files.as_ref().filter(|_| self.options.commit_on_close);
            queue.push(body, self.options.default_byte_size, files)?;
            if queue.count < self.options.commit_threshold {
                return Ok(false);
            }
            queue.make_due();
            Ok(!std::mem::replace(&mut queue.is_attended, true))
        })?;
        if needs_thread {
            self.commit_in_background();
        }
        Ok(())
    }

    /// A failure leaves the records due, so the next call that waits for them meets it again, if it lasts.
    fn commit_in_background(self: &Arc<Self>) {
        let committer = Arc::clone(self);
        let attend = move || {
            let goes_on = |succeeded: bool| {
                committer.queue.with(|queue| {
                    queue.is_attended = succeeded && queue.has_due();
                    queue.is_attended
                })
            };
            while goes_on(committer.commit_due().is_ok()) == Ok(true) {}
        };
        background::run(attend);
    }

    /// Commits all that was recorded.
    pub fn commit(&self) -> Result<(), Error> {
        self.open_queue(|queue| {
            queue.make_due();
            Ok(())
        })?;
        self.commit_all()
    }

    /// Sees the commits through that were asked for.
    pub fn catch_up(&self) -> Result<(), Error> {
        self.open_queue(|_| Ok(()))?;
        self.commit_due()
    }

    pub fn close(&self) -> Result<(), Error> {
        let commits = self.options.commit_on_close;
        self.open_queue(|queue| {
            queue.is_closed = true;
            if commits {
                queue.make_due();
            }
            Ok(())
        })?;
        let outcome = if commits { self.commit_all() } else { self.commit_due() };
        self.turn.with(|buffer| {
            *buffer = Vec::new();
            self.queue.with(Queue::release)
        })??;
        self.files.as_ref().inspect(|files| files.remove_if_empty());
        outcome
    }

    fn commit_all(&self) -> Result<(), Error> {
        self.commit_due()?;
        // As in DASF, a commit of nothing creates the file.
        let create = |_| target::open(&self.path, OFlags::WRONLY | OFlags::CREATE, FILE_MODE).map(drop);
        stat(&self.path).map(drop).or_else(create).map_err(|cause| self.cant_write(cause.into()))
    }

    fn cant_write(&self, cause: io::Error) -> Error {
        Error::new(Status::Write, format_args!("can't write {}: {cause}", self.path.display()))
    }

    fn orphans(&self, guest: &Guest) -> Vec<Segment> {
        let files = self.files.iter().flat_map(|files| files.adopt(guest));
        files.filter_map(|(memory, file)| Segment::adopt(memory, file, self.options.default_byte_size)).collect()
    }

    /// Puts the queues of dead processes before ours.
    fn adopt(&self) -> Result<(), Error> {
        let mut orphans = guest::visit(|guest| self.orphans(guest)).unwrap_or_default();
        orphans.retain(|orphan| !orphan.is_done());
        orphans.sort_unstable_by_key(Segment::started);
        self.queue.with(|queue| orphans.into_iter().rev().for_each(|orphan| queue.segments.push_front(orphan)))
    }

    fn commit_due(&self) -> Result<(), Error> {
        // The wait for a background commit counts: that is waiting for the same lock.
        let start = Instant::now();
        self.turn.with(|buffer| {
            if self.queue.with(|queue| queue.is_released)? {
                return Ok(());
            }
            self.adopt()?;
            if !self.queue.with(|queue| queue.has_due())? {
                return Ok(());
            }
            let target = self.lock(start)?;
            let written = guest::visit(|guest| self.write(guest, &target, buffer));
            written.unwrap_or(Err(io::Error::other("kymo panicked"))).map_err(|cause| self.cant_write(cause))
        })?
    }

    /// Signals are not blocked during this wait.
    fn lock(&self, start: Instant) -> Result<Target, Error> {
        let (timeout, mut pause) = (self.options.lock_timeout, FIRST_PAUSE);
        loop {
            let target = Target::try_lock(&self.path, self.options.default_byte_size);
            if let Some(target) = target.map_err(|cause| self.cant_write(cause))? {
                return Ok(target);
            }
            let left = timeout.saturating_sub(start.elapsed());
            if left.is_zero() {
                let (path, seconds) = (self.path.display(), timeout.as_secs_f64());
                let message = format_args!("{path} stayed locked for {seconds} s; the events are still queued");
                return Err(Error::new(Status::LockTimeout, message));
            }
            let _ = nanosleep(&pause.min(left).try_into().expect("a pause is short"));
            pause = (2 * pause).min(LONGEST_PAUSE);
        }
    }

    /// Writes the records that are due now. Those that become due meanwhile wait, so that others get the lock too.
    fn write(&self, guest: &Guest, target: &Target, buffer: &mut Vec<u8>) -> io::Result<()> {
        let with_queue = |work: &mut dyn FnMut(&mut Queue) -> io::Result<()>| {
            self.queue.with(work).map_err(io::Error::other).flatten()
        };
        target.prepare(guest)?;
        let mut due = Vec::new();
        with_queue(&mut |queue| {
            for segment in &queue.segments {
                if let Some(attempt) = segment.attempt() {
                    segment.settle(&attempt, target.stored(attempt.at, segment.bytes(attempt.records.clone()))?);
                }
                due.push(segment.due());
            }
            Ok(())
        })?;
        for (index, records) in due.into_iter().enumerate().filter(|(_, records)| !records.is_empty()) {
            let attempt = Attempt { at: target.size()?, records };
            with_queue(&mut |queue| {
                let segment = &queue.segments[index];
                segment.begin(&attempt);
                self.copy(segment, &attempt, buffer)
            })?;
            let outcome = target.append(guest, buffer, self.options.flush);
            // If a failed write can't be taken back, the next commit finds out how far it got.
            if outcome.is_ok() || target.cut_back(guest, attempt.at) {
                let stored = if outcome.is_ok() { attempt.records.len() } else { 0 };
                self.queue.with(|queue| queue.segments[index].settle(&attempt, stored)).map_err(io::Error::other)?;
            }
            outcome?;
        }
        // Each is dropped outside the lock, as that removes its file.
        while let Ok(Some(_retired)) = self.queue.with(Queue::retire) {}
        Ok(())
    }

    fn copy(&self, segment: &Segment, attempt: &Attempt, buffer: &mut Vec<u8>) -> io::Result<()> {
        let (records, width) = (segment.bytes(attempt.records.clone()), self.options.default_byte_size);
        buffer.clear();
        if !segment.is_adopted {
            buffer.extend_from_slice(records);
            return Ok(());
        }
        let mut reader = Reader::with_width(records, width);
        while let Some(item) = reader.next_item()? {
            if let Item::Record { offset, body } = item {
                buffer.extend_from_slice(&records[offset as usize..][..width + body.len()]);
            }
        }
        Ok(())
    }
}
