//! The rings of a process, and the file that lets them outlive it.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use kymo_format::paths;
use kymo_format::record::Header;
use kymo_format::ring::{CONTROL_WORDS, Mark, Ring};
use kymo_format::ring_file::{self, Geometry, PREAMBLE_WORDS, Status};
use rustix::fs::{FallocateFlags, Mode, OFlags, SeekFrom, fallocate, ftruncate, open, seek, unlink};
use rustix::io::{Errno, Result};

use crate::boundary::guest::{Guest, swallow_signal};
use crate::boundary::mapping::{Mapping, page_bytes};
use crate::database::{FILE_MODE, write_all};
use crate::session::{Session, lock};

const FLAGS: OFlags = OFlags::RDWR.union(OFlags::CLOEXEC).union(OFlags::NOFOLLOW);

/// A ring that threads use one after another.
pub struct Slot {
    pub ring: Ring<'static>,
    pub index: usize,
    /// Whether it is in the ring file, rather than in memory that dies with the process.
    pub durable: bool,
    /// Held by whoever consumes the ring.
    pub consumer: Mutex<()>,
    memory: Mapping,
}

impl Slot {
    /// For a forked child: what it still writes into this ring, its parent never sees.
    pub fn leave_to_parent(&self) {
        // The hot path takes the head on trust unless it is past the end of the lease.
        const PAST_EVERY_LEASE: u64 = 1 << 62;
        if self.durable && self.memory.make_private().is_ok() {
            self.ring.release(Mark { position: PAST_EVERY_LEASE, ..Mark::default() });
            self.ring.publish(PAST_EVERY_LEASE);
        }
    }
}

/// Where a thread goes on when it takes a ring.
#[derive(Clone, Copy, Default)]
pub struct Resume {
    pub thread: u32,
    pub thread_position: u64,
    pub last_ticks: u64,
    pub lost: u64,
}

#[derive(Default)]
struct Slots {
    all: Vec<&'static Slot>,
    free: Vec<&'static Slot>,
    in_file: u64,
}

pub struct Rings {
    pub path: PathBuf,
    /// Whether the file is in the trace directory, where every reader finds it.
    pub are_in_trace: bool,
    pub status: Status<'static>,
    ring_words: u64,
    /// Or why there is no file.
    geometry: Result<Geometry>,
    slots: Mutex<Slots>,
}

impl Rings {
    /// Without a file, rings are private.
    pub fn create(database: &Path, header: &Header, ring_bytes: u64) -> Self {
        let ring_words = ring_bytes / 8;
        let elsewhere = paths::ring_elsewhere(header);
        let are_in_trace = elsewhere.is_none();
        let path = elsewhere.unwrap_or_else(|| paths::ring_beside(database));
        let page_bytes = page_bytes() as u64;
        let (geometry, block) = ring_file::first_block(header, database.as_os_str().as_bytes(), ring_words, page_bytes);
        let mode = if are_in_trace { FILE_MODE } else { Mode::RUSR | Mode::WUSR };
        let mapped = open(&path, FLAGS | OFlags::CREATE | OFlags::EXCL, mode).and_then(|file| {
            write_all(&file, &mut &block[..])
                .and_then(|()| {
                    Mapping::new(Some((file.as_fd(), 0)), PREAMBLE_WORDS * 8)
                        .or_else(|cause| Mapping::over_allocated_page(file.as_fd()).map_err(|_| cause))
                })
                .inspect_err(|_| _ = unlink(&path))
        });
        let preamble = mapped.ok().and_then(|mapping| mapping.words().first_chunk());
        let status = Status(preamble.unwrap_or_else(|| Box::leak(Box::default())));
        Self { path, are_in_trace, status, ring_words, geometry: mapped.map(|_| geometry), slots: Mutex::default() }
    }

    /// Gives a thread an empty ring. Without memory for one, the session fails.
    pub fn acquire(&self, guest: &Guest, session: &Session, resume: Resume) -> Option<&'static Slot> {
        if session.has_failed() {
            return None;
        }
        let free = lock(&self.slots).free.pop();
        let slot = free.or_else(|| self.grow(guest, session).map_err(|error| session.fail(error)).ok())?;
        let _consumer = lock(&slot.consumer);
        let Resume { thread, thread_position, last_ticks, lost } = resume;
        // A reader must never find one thread's losses under another's name.
        slot.ring.lost().store(0, Relaxed);
        slot.ring.release(Mark { thread, position: slot.ring.head(), thread_position, clock_ticks: 0, last_ticks });
        slot.ring.lost().store(lost, Relaxed);
        Some(slot)
    }

    /// Takes back a ring that has been drained.
    pub fn release(&self, _: &Guest, slot: &'static Slot) -> Resume {
        let Mark { thread, thread_position, last_ticks, .. } = slot.ring.mark();
        let resume = Resume { thread, thread_position, last_ticks, lost: slot.ring.lost().load(Relaxed) };
        lock(&self.slots).free.push(slot);
        resume
    }

    /// Every ring, including those that appear during the walk.
    pub fn all(&self) -> impl Iterator<Item = &'static Slot> {
        (0..).map_while(|index| lock(&self.slots).all.get(index).copied())
    }

    pub fn remove_file(&self) {
        if self.geometry.is_ok() {
            let _ = unlink(&self.path);
        }
    }

    fn grow(&self, guest: &Guest, session: &Session) -> Result<&'static Slot> {
        let bytes = (CONTROL_WORDS + self.ring_words as usize) * 8;
        let mut slots = lock(&self.slots);
        let in_file = self.geometry.and_then(|geometry| {
            let offset = geometry.ring_offset(slots.in_file);
            Mapping::new(Some((self.reserve(offset, geometry.ring_bytes)?.as_fd(), offset)), bytes)
        });
        let memory = in_file.or_else(|_| Mapping::new(None, bytes))?;
        let (control, words) = memory.words().split_first_chunk().ok_or(Errno::INVAL)?;
        let (index, durable) = (slots.all.len(), in_file.is_ok());
        let ring = Ring::new(control, words);
        let slot = Box::leak(Box::new(Slot { ring, index, durable, consumer: Mutex::new(()), memory }));
        slots.in_file += u64::from(durable);
        slots.all.push(slot);
        drop(slots);
        if let Err(error) = in_file {
            session.note_private_ring(guest, error);
        }
        Ok(slot)
    }

    /// A store into a page that has no block behind it would raise SIGBUS on a full disk.
    fn reserve(&self, offset: u64, bytes: u64) -> Result<OwnedFd> {
        let file = open(&self.path, FLAGS, Mode::empty())?;
        match fallocate(&file, FallocateFlags::empty(), offset, bytes).map_err(swallow_signal) {
            Err(Errno::OPNOTSUPP) => write_zeros(file.as_fd(), offset, bytes),
            reserved => reserved,
        }
        .inspect_err(|_| _ = ftruncate(&file, offset))?;
        Ok(file)
    }
}

fn write_zeros(file: BorrowedFd<'_>, offset: u64, bytes: u64) -> Result<()> {
    seek(file, SeekFrom::Start(offset))?;
    let zeros = vec![0; 64 << 10];
    (1..=bytes as usize)
        .rev()
        .step_by(zeros.len())
        .try_for_each(|left| write_all(file, &mut &zeros[..left.min(zeros.len())]))
}
