//! The database file, and descriptors that survive whatever the program does to its own.

use std::mem::ManuallyDrop;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use kymo_format::paths::database_name;
use kymo_format::record::Header;
use rustix::fs::{Mode, OFlags, fdatasync, fstat, fsync, open};
use rustix::io::{Errno, Result, fcntl_dupfd_cloexec, write};

use crate::boundary::guest::swallow_signal;
use crate::session::lock;
use crate::trouble::FileIdentity;

pub const FILE_MODE: Mode = Mode::from_raw_mode(0o666);
const FLAGS: OFlags = OFlags::WRONLY.union(OFlags::APPEND).union(OFlags::CLOEXEC);
/// Clear of the numbers that programs count on. From 64 the kernel would have to grow its table, which is slow.
const FIRST_DESCRIPTOR: RawFd = 48;

pub struct Database {
    pub path: PathBuf,
    identity: FileIdentity,
    size: AtomicU64,
    /// Held while writing. After a write that failed half-way, no other may follow.
    writable: Mutex<Result<()>>,
}

/// A number that once was the database's. It is never closed, since by then it may be the program's.
#[derive(Default)]
pub struct Descriptor(Option<ManuallyDrop<OwnedFd>>);

impl Descriptor {
    pub fn number(&self) -> Option<RawFd> {
        self.0.as_ref().map(|file| file.as_raw_fd())
    }

    /// Takes a descriptor that is known to be ours.
    pub fn adopt(file: OwnedFd) -> Self {
        Self(Some(ManuallyDrop::new(file)))
    }

    fn out_of_the_way(file: OwnedFd) -> Result<Self> {
        out_of_the_way(file).map(Self::adopt)
    }
}

pub fn out_of_the_way(file: OwnedFd) -> Result<OwnedFd> {
    fcntl_dupfd_cloexec(&file, FIRST_DESCRIPTOR).or_else(|_| fcntl_dupfd_cloexec(&file, 3))
}

/// Writes all of `bytes`. Signals must be blocked.
pub fn write_all(file: impl AsFd, bytes: &mut &[u8]) -> Result<()> {
    while !bytes.is_empty() {
        match write(&file, bytes).map_err(swallow_signal) {
            Ok(0) => return Err(Errno::NOSPC),
            Ok(written) => *bytes = &bytes[written..],
            Err(Errno::INTR) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

impl Database {
    /// Creates a file that no other process has, even one with the same pid on a host of the same name.
    pub fn create(directory: &Path, header: &Header) -> Result<(Self, Descriptor)> {
        let mut attempt = 0;
        loop {
            let path = directory.join(database_name(&header.run, &header.host, header.owner.pid, attempt));
            match open(&path, FLAGS | OFlags::CREATE | OFlags::EXCL, FILE_MODE) {
                Err(Errno::EXIST) => attempt += 1,
                file => {
                    let file = file?;
                    let identity = FileIdentity::from(&fstat(&file)?);
                    let database = Self { path, identity, size: AtomicU64::new(0), writable: Mutex::new(Ok(())) };
                    return Ok((database, Descriptor::out_of_the_way(file)?));
                }
            }
        }
    }

    pub fn size(&self) -> u64 {
        self.size.load(Relaxed)
    }

    pub fn is_open_as(&self, file: impl AsFd) -> bool {
        FileIdentity::of(file) == Some(self.identity)
    }

    pub fn append(&self, descriptor: &mut Descriptor, mut bytes: &[u8]) -> Result<()> {
        let mut writable = lock(&self.writable);
        (*writable)?;
        self.size.fetch_add(bytes.len() as u64, Relaxed);
        *writable = self.with_file(descriptor, |file| write_all(file, &mut bytes));
        *writable
    }

    pub fn sync(&self, descriptor: &mut Descriptor) -> Result<()> {
        self.with_file(descriptor, |file| fdatasync(file))
    }

    /// Makes the file's name durable, and its directory's. Not every file system can, and those need not.
    pub fn sync_name(&self) {
        for directory in self.path.ancestors().skip(1).take(2) {
            let _ = open(directory, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty()).and_then(fsync);
        }
    }

    fn with_file(&self, descriptor: &mut Descriptor, mut work: impl FnMut(BorrowedFd<'_>) -> Result<()>) -> Result<()> {
        // Another thread may close descriptors again and again, but not for ever at just the wrong moment.
        for _ in 0..1000 {
            if let Some(file) = &descriptor.0
                && let Ok(status) = fstat(file.as_fd())
                && FileIdentity::from(&status) == self.identity
            {
                match if status.st_nlink == 0 { Err(Errno::NOENT) } else { work(file.as_fd()) } {
                    Err(Errno::BADF) => {}
                    result => return result,
                }
            }
            *descriptor = match open(&self.path, FLAGS, Mode::empty()).and_then(Descriptor::out_of_the_way) {
                Err(Errno::BADF) => Descriptor::default(),
                reopened => reopened?,
            };
        }
        Err(Errno::BADF)
    }
}
