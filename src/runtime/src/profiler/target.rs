//! The database file: its lock, its tail, and reading it. System calls are made directly, so `errno` stays as it is.

use std::io::{self, Read};
use std::ops::{ControlFlow, Range};
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;

use kymo_format::dasf::{Item, MAX_BODY_BYTES, MAX_PREFIX_BYTES, Reader, START_BYTES, prefix_bytes};
use rustix::fs::{FileType, FlockOperation, Mode, OFlags, fdatasync, flock, fstat, ftruncate};
use rustix::io::{Errno, fcntl_dupfd_cloexec, pread};

use super::database::Record;
use crate::boundary::guest::{Guest, swallow_signal};
use crate::database::{FILE_MODE, write_all};
use crate::error::{Error, Status};

/// Holds a whole record and a cut one after it.
const LONGEST_TAIL: u64 = 2 * (MAX_BODY_BYTES + MAX_PREFIX_BYTES) as u64;

/// Opens a file without waiting, and under a number that the program's output can't go to.
pub fn open(path: &Path, flags: OFlags, mode: Mode) -> rustix::io::Result<OwnedFd> {
    let file = rustix::fs::open(path, flags | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY, mode)?;
    if file.as_raw_fd() > 2 { Ok(file) } else { fcntl_dupfd_cloexec(&file, 3) }
}

struct Part<'a>(&'a OwnedFd, Range<u64>);

impl Read for Part<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.1.end.saturating_sub(self.1.start).min(buffer.len() as u64) as usize;
        let got = if wanted == 0 { 0 } else { pread(self.0, &mut buffer[..wanted], self.1.start)? };
        self.1.start += got as u64;
        Ok(got)
    }
}

/// The database, open for one commit.
pub struct Target {
    file: OwnedFd,
    width: usize,
    is_regular: bool,
    /// Whether other writers are kept out. Only then may the file be cut back.
    is_locked: bool,
}

impl Target {
    /// Creates the file if need be. Gives `None` while another holds its lock.
    pub fn try_lock(path: &Path, width: usize) -> io::Result<Option<Self>> {
        let file = open(path, OFlags::RDWR | OFlags::APPEND | OFlags::CREATE, FILE_MODE)?;
        let is_locked = match flock(&file, FlockOperation::NonBlockingLockExclusive) {
            Err(Errno::WOULDBLOCK | Errno::INTR) => return Ok(None),
            // File systems have several ways of saying that they have no locks.
            outcome => outcome.is_ok(),
        };
        let is_regular = FileType::from_raw_mode(fstat(&file)?.st_mode).is_file();
        Ok(Some(Self { file, width, is_regular, is_locked }))
    }

    pub fn size(&self) -> io::Result<u64> {
        Ok(if self.is_regular { fstat(&self.file)?.st_size as u64 } else { 0 })
    }

    /// Refuses a file that our records would spoil, and removes a record that a killed writer left cut.
    pub fn prepare(&self, _: &Guest) -> io::Result<()> {
        let (size, width) = (self.size()?, self.width);
        let mut start = Vec::with_capacity(START_BYTES);
        Part(&self.file, 0..size.min(START_BYTES as u64)).read_to_end(&mut start)?;
        match prefix_bytes(&start) {
            None => return Err(io::Error::other("it is not a DASF file")),
            // The first few bytes of a cut record fit several widths.
            Some(found) if found != width && start.len() > 2 * MAX_PREFIX_BYTES => {
                return Err(io::Error::other(format!(
                    "its lengths have {found} bytes, and default_byte_size is {width}"
                )));
            }
            _ => {}
        }
        if self.is_locked
            && let Some(cut) = self.find_cut(size)?
        {
            ftruncate(&self.file, cut).map_err(swallow_signal)?;
        }
        Ok(())
    }

    /// Usually a look at the last page shows that a record ends with the file. Only the longest look can prove a cut.
    fn find_cut(&self, size: u64) -> io::Result<Option<u64>> {
        let mut tail = 4096;
        loop {
            let from = size.saturating_sub(tail);
            let mut reader = Reader::with_width(Part(&self.file, from..size), self.width);
            let (mut is_whole, mut cut) = (size == 0, None);
            while let Some(item) = reader.next_item()? {
                is_whole = matches!(item, Item::Record { .. });
                cut = if let Item::Cut { offset } = item { Some(from + offset) } else { None };
            }
            if is_whole || from == 0 || tail == LONGEST_TAIL {
                return Ok(cut);
            }
            tail = (tail * 8).min(LONGEST_TAIL);
        }
    }

    /// How many bytes of `records` a write that began when the file had `at` bytes has stored, in whole records.
    pub fn stored(&self, at: u64, records: &[u8]) -> io::Result<usize> {
        let mut theirs = Reader::with_width(Part(&self.file, at..self.size()?), self.width);
        let mut ours = Reader::with_width(records, self.width);
        let mut stored = 0;
        while let Some(item) = ours.next_item()? {
            let Item::Record { offset, body } = item else { continue };
            loop {
                match theirs.next_item()? {
                    Some(Item::Record { body: found, .. }) if found == body => break,
                    // Without a lock, others may have appended first.
                    Some(_) if !self.is_locked && stored == 0 => {}
                    _ => return Ok(stored),
                }
            }
            stored = offset as usize + self.width + body.len();
        }
        Ok(records.len())
    }

    pub fn append(&self, _: &Guest, mut records: &[u8], durably: bool) -> io::Result<()> {
        write_all(&self.file, &mut records)?;
        if durably && self.is_regular {
            fdatasync(&self.file)?;
        }
        Ok(())
    }

    /// Takes back a failed write, and returns whether it could.
    pub fn cut_back(&self, _: &Guest, size: u64) -> bool {
        self.is_locked && ftruncate(&self.file, size).map_err(swallow_signal).is_ok()
    }
}

impl Drop for Target {
    fn drop(&mut self) {
        // Closing is not enough: a child that was forked meanwhile has a copy of the descriptor.
        let _ = flock(&self.file, FlockOperation::Unlock);
    }
}

/// Gives `each` every record that the file has now. Damage is reported after them.
pub fn read(path: &Path, each: &mut dyn FnMut(Record<'_>) -> ControlFlow<()>) -> Result<(), Error> {
    let mut read = || {
        let file = open(path, OFlags::RDONLY, Mode::empty())?;
        let size = fstat(&file)?.st_size;
        let is_being_written = || {
            let lock = flock(&file, FlockOperation::NonBlockingLockShared);
            let _ = flock(&file, FlockOperation::Unlock);
            lock == Err(Errno::WOULDBLOCK) || fstat(&file).is_ok_and(|now| now.st_size != size)
        };
        let mut reader = Reader::new(Part(&file, 0..size as u64))?;
        let mut fault = None;
        while let Some(item) = reader.next_item()? {
            match item {
                Item::Record { body, .. } if each(Record(body)).is_break() => return Ok(()),
                Item::Damage { offset, length } if fault.is_none() => {
                    fault = Some(format!("the {length} bytes from byte {offset} are not a record"));
                }
                Item::Cut { offset } if fault.is_none() && !is_being_written() => {
                    fault = Some(format!("the record at byte {offset} is cut off"));
                }
                _ => {}
            }
        }
        fault.map_or(Ok(()), |fault| Err(io::Error::other(format!("{fault}; all whole records were read"))))
    };
    read().map_err(|cause| Error::new(Status::Read, format_args!("can't read {}: {cause}", path.display())))
}
