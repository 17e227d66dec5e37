//! The bytes of an executable or a library.

#![cfg_attr(not(feature = "shared"), allow(dead_code, reason = "only probes look at code"))]

use std::ops::{Deref, Range};
use std::ptr::null_mut;

use rustix::fs::{Mode, OFlags, fstat, open};
use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};

/// A mapping of the recorder's own, which unlike the loader's stays when another thread calls `dlclose`.
pub struct Image {
    bytes: &'static [u8],
    is_owned: bool,
}

impl Image {
    pub fn of_file(path: &[u8]) -> Option<Self> {
        let file = open(path, OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK, Mode::empty()).ok()?;
        let length = fstat(&file).ok()?.st_size.try_into().ok()?;
        // SAFETY: a new mapping touches no existing memory, and lasts until `drop`. Its file is one that the program
        // runs code from, and so one that nobody changes.
        unsafe {
            let start = mmap(null_mut(), length, ProtFlags::READ, MapFlags::PRIVATE, file, 0).ok()?;
            Some(Self { bytes: std::slice::from_raw_parts(start.cast(), length), is_owned: true })
        }
    }

    /// `None` unless `mapping` is the library that the kernel puts into every process.
    pub fn of_kernel(mapping: &Range<u64>) -> Option<Self> {
        // SAFETY: the kernel has named the start, and all of that mapping is readable for good.
        unsafe {
            let start = Some(libc::getauxval(libc::AT_SYSINFO_EHDR)).filter(|start| *start == mapping.start)?;
            let bytes = std::slice::from_raw_parts(start as *const u8, (mapping.end - start) as usize);
            Some(Self { bytes, is_owned: false })
        }
    }
}

impl Deref for Image {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.bytes
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        if self.is_owned {
            // SAFETY: `of_file` mapped exactly this, and no reference to it outlives `self`.
            let _ = unsafe { munmap(self.bytes.as_ptr().cast_mut().cast(), self.bytes.len()) };
        }
    }
}
