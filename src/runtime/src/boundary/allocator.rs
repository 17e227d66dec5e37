//! The recorder's own allocator. The program's may be locked by the code that a signal handler interrupted or by a
//! thread that a fork left behind, so this one takes no lock.
//!
//! The recorder allocates little, and mostly for good: small blocks are cut from an arena, large ones are mapped.
//! When nothing can be mapped it draws on a reserve, and recording stops once that runs low.

mod reserve;

use std::alloc::{GlobalAlloc, Layout};
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use rustix::io::Errno;
use rustix::mm::{MapFlags, ProtFlags, mmap_anonymous, munmap};

use self::reserve::Reserve;
use crate::process;

const SMALLEST: usize = 16;
const LARGEST_SMALL: usize = 2048;
/// No page is smaller, so an address that is a multiple of this is the end of a stretch of arena.
const STRETCH: usize = 4096;
const CLASSES: usize = (LARGEST_SMALL / SMALLEST).ilog2() as usize + 1;
/// A freed block that finds no place among these is never used again. Only set-up frees that many at once.
const SPARES: usize = 32;

struct Class {
    /// The next block to cut.
    next: AtomicPtr<u8>,
    spare: [AtomicPtr<u8>; SPARES],
}

struct Allocator([Class; CLASSES]);

#[global_allocator]
static ALLOCATOR: Allocator = Allocator(
    [const { Class { next: AtomicPtr::new(null_mut()), spare: [const { AtomicPtr::new(null_mut()) }; SPARES] } };
        CLASSES],
);

static PAGES: Reserve<STRETCH> = Reserve::new();
/// Half of it holds the largest thing that the recorder allocates without being ready for a refusal: a `Packer`.
static BUFFERS: Reserve<{ 32 << 10 }> = Reserve::new();

pub fn reserve_is_low() -> bool {
    PAGES.is_low() || BUFFERS.is_low()
}

#[cold]
fn draw_on_reserve(bytes: usize) -> *mut u8 {
    let memory = (bytes <= STRETCH).then(|| PAGES.take(bytes)).flatten().or_else(|| BUFFERS.take(bytes));
    if let Some(session) = process::running_session().filter(|_| reserve_is_low()) {
        session.fail(Errno::NOMEM);
    }
    memory.unwrap_or(null_mut())
}

fn map(bytes: usize) -> *mut u8 {
    // SAFETY: a new mapping at an address of the kernel's choice touches no existing memory.
    unsafe { mmap_anonymous(null_mut(), bytes, ProtFlags::READ | ProtFlags::WRITE, MapFlags::PRIVATE) }
        .map_or_else(|_| draw_on_reserve(bytes), |memory| memory.cast())
}

impl Allocator {
    /// Blocks are powers of two, cut from pages, and so aligned to their size.
    fn class(&self, layout: Layout) -> Option<(&Class, usize)> {
        let size = layout.size().max(layout.align()).max(SMALLEST).next_power_of_two();
        Some((self.0.get((size / SMALLEST).ilog2() as usize)?, size))
    }
}

impl Class {
    fn take(&self, size: usize) -> *mut u8 {
        let occupied = self.spare.iter().filter(|place| !place.load(Acquire).is_null());
        if let Some(block) = occupied.map(|place| place.swap(null_mut(), AcqRel)).find(|block| !block.is_null()) {
            return block;
        }
        let cut = |next: *mut u8| (!next.addr().is_multiple_of(STRETCH)).then(|| next.wrapping_add(size));
        self.next.fetch_update(AcqRel, Acquire, cut).unwrap_or_else(|used_up| {
            let stretch = map(STRETCH);
            if !stretch.is_null() {
                // If another thread brought a stretch first, the rest of this one stays unused.
                let _ = self.next.compare_exchange(used_up, stretch.wrapping_add(size), AcqRel, Acquire);
            }
            stretch
        })
    }
}

// SAFETY: a small block is handed out by one atomic swap or one atomic cut, so only once; a large one is a mapping
// or a part of the reserve of its own. Both are as large and as aligned as asked, and `dealloc` tells them apart by
// the same layout.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match self.class(layout) {
            Some((class, size)) => class.take(size),
            None if layout.align() <= STRETCH => map(layout.size()),
            None => null_mut(),
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are those of `alloc`.
        let block = unsafe { self.alloc(layout) };
        // A new mapping is zero already, and takes no memory until it is written.
        if !block.is_null() && self.class(layout).is_some() {
            // SAFETY: the block was just allocated with this size.
            unsafe { block.write_bytes(0, layout.size()) };
        }
        block
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if let Some((class, _)) = self.class(layout) {
            let _ = class.spare.iter().any(|place| place.compare_exchange(null_mut(), block, AcqRel, Acquire).is_ok());
        } else if !PAGES.give_back(block, layout.size()) && !BUFFERS.give_back(block, layout.size()) {
            // SAFETY: `alloc` mapped exactly this, and the caller is done with it.
            let _ = unsafe { munmap(block.cast(), layout.size()) };
        }
    }
}
