//! The mapping of a queue's segment.

use std::os::fd::AsFd;
use std::ptr::null_mut;
use std::slice::{from_raw_parts, from_raw_parts_mut};
use std::sync::atomic::AtomicU64;

use rustix::io::{Errno, Result};
use rustix::mm::{Advice, MapFlags, ProtFlags, madvise, mmap, mmap_anonymous, munmap};

const ACCESS: ProtFlags = ProtFlags::READ.union(ProtFlags::WRITE);
type Header = [AtomicU64; 8];

/// A header and bytes. A forked child does not get the mapping, and must neither use nor drop this.
pub struct Memory {
    start: *mut u8,
    length: usize,
}

// SAFETY: it owns its mapping as a `Box` would.
unsafe impl Send for Memory {}

impl Memory {
    pub const HEADER_BYTES: usize = size_of::<Header>();

    /// The file has `length` bytes, and its name marks it as this process's.
    pub fn of_file(file: impl AsFd, length: usize) -> Result<Self> {
        // SAFETY: a new mapping at an address of the kernel's choice touches no existing memory.
        Self::map(length, || unsafe { mmap(null_mut(), length, ACCESS, MapFlags::SHARED, file, 0) })
    }

    pub fn anonymous(length: usize) -> Result<Self> {
        // SAFETY: a new mapping at an address of the kernel's choice touches no existing memory.
        Self::map(length, || unsafe { mmap_anonymous(null_mut(), length, ACCESS, MapFlags::PRIVATE) })
    }

    fn map(length: usize, map: impl FnOnce() -> Result<*mut std::ffi::c_void>) -> Result<Self> {
        if length < Self::HEADER_BYTES {
            return Err(Errno::INVAL);
        }
        let memory = Self { start: map()?.cast(), length };
        // SAFETY: the advice changes nothing in this process. Without it, a child would hold the file's lock.
        unsafe { madvise(memory.start.cast(), length, Advice::LinuxDontFork) }?;
        Ok(memory)
    }

    pub fn header(&self) -> &Header {
        // SAFETY: the mapping is page-aligned and long enough, and atomics may hold anything.
        unsafe { &*self.start.cast() }
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: this is the rest of the mapping, which only `bytes_mut` changes.
        unsafe { from_raw_parts(self.start.add(Self::HEADER_BYTES), self.length - Self::HEADER_BYTES) }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: this is the rest of the mapping, and `self` is borrowed exclusively.
        unsafe { from_raw_parts_mut(self.start.add(Self::HEADER_BYTES), self.length - Self::HEADER_BYTES) }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: exactly this was mapped, and nothing borrows it any more.
        let _ = unsafe { munmap(self.start.cast(), self.length) };
    }
}
