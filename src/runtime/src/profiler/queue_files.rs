//! The directory `.NAME.queue` beside a database, in which every process keeps what it has not yet committed.
//!
//! A file's name says who owns it and how to tell whether that owner lives. So one `rename` takes a file over, and
//! of two processes that try at once only one succeeds, even where there are no locks.

use std::ffi::OsString;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use kymo_format::owner::{Liveness, Owner};
use rustix::fs::{Dir, FlockOperation, Mode, OFlags, flock, fstat, mkdir, rename, rmdir, unlink};
use rustix::io::{Errno, Result};

use super::target::open;
use crate::boundary::clock::monotonic_ns;
use crate::boundary::guest::Guest;
use crate::boundary::profiler_api::memory::Memory;
use crate::database::write_all;

/// The owner's mapping holds a lock on the file. That ends with an `exec` too, and is seen from other containers.
const LOCKED: &str = "locked";
/// Only `/proc` tells whether the owner lives.
const UNLOCKED: &str = "unlocked";
/// The owner has given it up.
const LEFT: &str = "left";

/// A file that this process owns.
pub struct QueueFile {
    path: PathBuf,
    /// Whether it is to be left for another profiler, and not removed.
    pub is_wanted: bool,
}

impl Drop for QueueFile {
    fn drop(&mut self) {
        let _ = if self.is_wanted { rename(&self.path, self.path.with_extension(LEFT)) } else { unlink(&self.path) };
    }
}

pub struct QueueFiles {
    pub directory: PathBuf,
    owner: Owner,
    host: String,
}

fn try_lock(file: &OwnedFd) -> Result<()> {
    flock(file, FlockOperation::NonBlockingLockExclusive)
}

fn open_existing(path: &Path) -> Result<OwnedFd> {
    open(path, OFlags::RDWR | OFlags::NOFOLLOW, Mode::empty())
}

impl QueueFiles {
    pub fn beside(_: &Guest, database: &Path) -> Self {
        let name = OsString::from_iter([".".as_ref(), database.file_name().unwrap_or_default(), ".queue".as_ref()]);
        let host = BuildHasherDefault::<DefaultHasher>::new().hash_one(rustix::system::uname().nodename());
        Self {
            directory: database.with_file_name(name),
            owner: Owner::of(std::process::id()),
            host: format!("{host:x}"),
        }
    }

    fn new_path(&self) -> PathBuf {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let Self { host, owner: Owner { boot_id, pid_namespace, pid, start_time }, .. } = self;
        // The clock keeps apart the images and the copies of the library that one process may have.
        let (time, serial) = (monotonic_ns(), SERIAL.fetch_add(1, Relaxed));
        self.directory.join(format!("{host}.{boot_id}.{pid_namespace}.{pid}.{start_time}.{time}-{serial}.{UNLOCKED}"))
    }

    /// Makes a file of `bytes` zeros. They are written, since a store into a hole of a full disk would kill.
    pub fn create(&self, _: &Guest, bytes: usize) -> Result<(Memory, QueueFile)> {
        let path = self.new_path();
        let create = || {
            mkdir(&self.directory, Mode::from_raw_mode(0o777))
                .or_else(|e| if e == Errno::EXIST { Ok(()) } else { Err(e) })?;
            open(&path, OFlags::RDWR | OFlags::CREATE | OFlags::EXCL, Mode::RUSR | Mode::WUSR)
        };
        // A profiler that closes removes the directory if it is empty.
        let descriptor =
            (0..8).map(|_| create()).find(|made| !matches!(made, Err(Errno::NOENT))).ok_or(Errno::NOENT)??;
        let file = QueueFile { path, is_wanted: false };
        write_all(&descriptor, &mut &vec![0; bytes][..])?;
        map(descriptor, file, bytes)
    }

    /// Takes over the files of dead owners.
    pub fn adopt(&self, _: &Guest) -> Vec<(Memory, QueueFile)> {
        let entries = open(&self.directory, OFlags::DIRECTORY, Mode::empty()).and_then(Dir::new).into_iter().flatten();
        let names = entries.map_while(Result::ok).filter_map(|entry| entry.file_name().to_str().map(String::from).ok());
        // Renaming while listing could list a file twice, and only ownerless files are worth keeping in memory.
        let orphans: Vec<_> = names.filter_map(|name| self.open_if_orphan(&name).map(|_| name)).collect();
        orphans.iter().filter_map(|name| self.take_over(name)).collect()
    }

    fn open_if_orphan(&self, name: &str) -> Option<OwnedFd> {
        let mut parts = name.split('.');
        let (host, boot_id) = (parts.next()?, parts.next()?);
        let mut number = || parts.next()?.parse::<u64>().ok();
        let (pid_namespace, pid, start_time) = (number()?, number()?.try_into().ok()?, number()?);
        let open = || open_existing(&self.directory.join(name)).ok();
        // A lock may hold on one node only, so a free one says nothing of an owner elsewhere.
        let is_near = host == self.host || (!boot_id.is_empty() && boot_id == self.owner.boot_id);
        let liveness = || Owner { boot_id: boot_id.into(), pid_namespace, pid, start_time }.liveness();
        match parts.nth(1)? {
            LEFT => open(),
            LOCKED if is_near => open().filter(|file| try_lock(file).is_ok()),
            UNLOCKED if liveness() == Liveness::Dead => open(),
            _ => None,
        }
    }

    fn take_over(&self, name: &str) -> Option<(Memory, QueueFile)> {
        let descriptor = self.open_if_orphan(name)?;
        let status = fstat(&descriptor).ok().filter(|status| status.st_uid == rustix::process::geteuid().as_raw())?;
        let path = self.new_path();
        rename(self.directory.join(name), &path).ok()?;
        let bytes = status.st_size as usize;
        // One without a whole header was still being made.
        map(descriptor, QueueFile { path, is_wanted: bytes >= Memory::HEADER_BYTES }, bytes).ok()
    }

    pub fn remove_if_empty(&self) {
        let _ = rmdir(&self.directory);
    }
}

/// No descriptor stays open, so the program can't close ours, and we can't write to one of the program's.
fn map(descriptor: OwnedFd, mut file: QueueFile, bytes: usize) -> Result<(Memory, QueueFile)> {
    let memory = Memory::of_file(&descriptor, bytes)?;
    let was_locked = try_lock(&descriptor).is_ok();
    drop(descriptor);
    // Not every file system lets a mapping hold a lock, so see whether this one does.
    let locked = file.path.with_extension(LOCKED);
    if was_locked
        && open_existing(&file.path).is_ok_and(|other| try_lock(&other) == Err(Errno::WOULDBLOCK))
        && rename(&file.path, &locked).is_ok()
    {
        file.path = locked;
    }
    Ok((memory, file))
}
