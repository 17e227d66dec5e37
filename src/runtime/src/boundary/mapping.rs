//! Memory for rings. It is never unmapped, so no thread can outlive its ring.

use std::alloc::{Layout, alloc};
use std::os::fd::BorrowedFd;
use std::ptr::null_mut;
use std::sync::atomic::AtomicU64;

use rustix::io::{Errno, Result};
use rustix::mm::{MapFlags, ProtFlags, mmap, mmap_anonymous};

const ACCESS: ProtFlags = ProtFlags::READ.union(ProtFlags::WRITE);

/// Whether so little memory is left that the recorder must take no more than it needs in order to stop.
pub fn memory_is_short() -> bool {
    #[cfg(feature = "allocator")]
    return super::allocator::reserve_is_low();
    #[cfg(not(feature = "allocator"))]
    false
}

/// Words that have their pages to themselves.
#[derive(Clone, Copy)]
pub struct Mapping(&'static [AtomicU64]);

impl Mapping {
    /// Maps `bytes` of `file` from an offset, or else zeros. The file's blocks must have been reserved.
    pub fn new(file: Option<(BorrowedFd<'_>, u64)>, bytes: usize) -> Result<Self> {
        // SAFETY: a new mapping at an address of the kernel's choice touches no existing memory. It is page-aligned and
        // stays for good, and as atomics its words may hold anything and be changed by anyone.
        unsafe {
            let memory = match file {
                Some((file, offset)) => mmap(null_mut(), bytes, ACCESS, MapFlags::SHARED, file, offset)?,
                None => mmap_anonymous(null_mut(), bytes, ACCESS, MapFlags::PRIVATE)?,
            };
            Ok(Self(std::slice::from_raw_parts(memory.cast(), bytes / size_of::<AtomicU64>())))
        }
    }

    /// Maps the first page of `file` over one from the allocator, which works even when no address space is left.
    pub fn over_allocated_page(file: BorrowedFd<'_>) -> Result<Self> {
        let bytes = page_bytes();
        let page = Layout::from_size_align(bytes, bytes).map_err(|_| Errno::INVAL)?;
        // SAFETY: a page is not empty. This one is ours and is never freed, so the mapping replaces nobody's memory
        // and stays for good. As atomics its words may hold anything and be changed by anyone.
        unsafe {
            let place = Some(alloc(page)).filter(|place| !place.is_null()).ok_or(Errno::NOMEM)?;
            let memory = mmap(place.cast(), bytes, ACCESS, MapFlags::SHARED | MapFlags::FIXED, file, 0)?;
            Ok(Self(std::slice::from_raw_parts(memory.cast(), bytes / size_of::<AtomicU64>())))
        }
    }

    pub fn words(self) -> &'static [AtomicU64] {
        self.0
    }

    /// Puts zeros that no other process sees in its place.
    pub fn make_private(self) -> Result<()> {
        let flags = MapFlags::PRIVATE | MapFlags::FIXED | MapFlags::NORESERVE;
        // SAFETY: the pages hold nothing but these atomics, which may be changed by anyone.
        unsafe { mmap_anonymous(self.0.as_ptr().cast_mut().cast(), size_of_val(self.0), ACCESS, flags) }.map(drop)
    }
}

/// From the C library, since `rustix` would look at the kernel's vDSO, which Valgrind unmaps.
pub fn page_bytes() -> usize {
    // SAFETY: it only reads what the kernel passed to the process.
    unsafe { libc::getauxval(libc::AT_PAGESZ) as usize }
}
