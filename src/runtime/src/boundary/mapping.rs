//! Memory for rings. It is never unmapped, so no thread can outlive its ring.

use std::os::fd::BorrowedFd;
use std::ptr::null_mut;
use std::sync::atomic::AtomicU64;

use rustix::io::Result;
use rustix::mm::{MapFlags, ProtFlags, mmap, mmap_anonymous};

/// Maps `bytes` of `file` from an offset, or else zeros. The file's blocks must have been reserved.
pub fn map_words(file: Option<(BorrowedFd<'_>, u64)>, bytes: usize) -> Result<&'static [AtomicU64]> {
    let access = ProtFlags::READ | ProtFlags::WRITE;
    // SAFETY: a new mapping at an address of the kernel's choice touches no existing memory. It is page-aligned and
    // stays for good, and as atomics its words may hold anything and be changed by anyone.
    unsafe {
        let memory = match file {
            Some((file, offset)) => mmap(null_mut(), bytes, access, MapFlags::SHARED, file, offset)?,
            None => mmap_anonymous(null_mut(), bytes, access, MapFlags::PRIVATE)?,
        };
        Ok(std::slice::from_raw_parts(memory.cast(), bytes / size_of::<AtomicU64>()))
    }
}
