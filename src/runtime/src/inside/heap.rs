//! The program's blocks: each one's size and stack, and the sums of each stack.

use std::sync::Mutex;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, compiler_fence};

use kymo_format::memory::{self, Blocks};
use kymo_format::samples::NO_STACK;
use kymo_measurement::settings::Settings;
use once_cell::race::OnceBox;
use rustc_hash::FxHashMap;
use rustix::io::Errno;

use super::code::{self, MOST_STACKS};
use super::gauges;
use crate::boundary::clock::monotonic_ns;
use crate::boundary::guest;
use crate::boundary::stack::Registers;
use crate::boundary::thread_local::writer;
use crate::process;
use crate::session::{Session, lock};

const SHARDS: usize = 64;
const STACKS_PER_PAGE: usize = 1 << 12;
/// The recorder's and the probe's own frames, which readers leave out.
const OWN_FRAMES: usize = 2;
/// Between the flusher's readings, the level is noted when it has changed by one part in so many, but not more often.
const NOTABLE_SHARE: u64 = 16;
const SHORTEST_GAP_NS: u64 = 1_000_000;

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Block {
    bytes: u64,
    stack: u32,
    is_known: bool,
}

#[derive(Default)]
#[repr(align(64))]
struct Shard(Mutex<FxHashMap<usize, Block>>);

/// Allocations and their bytes, and the same of those that were freed.
type Sums = [AtomicU64; 4];

/// A forked child starts with none of its parent's blocks.
pub struct Heap {
    depth: Option<usize>,
    shards: Vec<Shard>,
    /// By stack. They are read without a lock, as the process may end in a signal handler.
    pages: Vec<OnceBox<Vec<Sums>>>,
    in_use: AtomicU64,
    peak: AtomicU64,
    /// The level that was noted last, and when.
    noted: [AtomicU64; 2],
}

/// Runs `work` unless the call is the recorder's own, or that of a signal handler which has interrupted this.
#[inline(always)]
fn with_heap<T>(work: impl FnOnce(&'static Session, &Heap) -> T) -> Option<T> {
    let session = process::session_for_probe().filter(|session| !session.has_failed())?;
    let (heap, is_inside) = (session.inside.heap.as_ref()?, &writer().inside.is_in_heap);
    if is_inside.replace(true) {
        return None;
    }
    compiler_fence(SeqCst);
    let result = work(session, heap);
    compiler_fence(SeqCst);
    is_inside.set(false);
    Some(result)
}

/// A block that is known already was seen by an inner call, such as the `malloc` in `new`.
#[inline(always)]
pub fn allocated(address: usize, bytes: u64, registers: Registers) {
    with_heap(|session, heap| {
        let mut blocks = lock(heap.shard(address));
        if blocks.contains_key(&address) {
            return;
        }
        let stack = heap.depth.map_or(NO_STACK, |depth| code::stack_id(session, registers, depth + OWN_FRAMES));
        let (Ok(()), Some(sums)) = (blocks.try_reserve(1), heap.sums(stack)) else { return session.fail(Errno::NOMEM) };
        blocks.insert(address, Block { bytes, stack, is_known: true });
        drop(blocks);
        sums[0].fetch_add(1, Relaxed);
        sums[1].fetch_add(bytes, Relaxed);
        let in_use = heap.in_use.fetch_add(bytes, Relaxed) + bytes;
        if in_use > heap.peak.load(Relaxed) {
            heap.peak.fetch_max(in_use, Relaxed);
        }
        heap.note(session, in_use);
    });
}

/// Forgets a block before the allocator can give its address to another thread.
#[inline(always)]
pub fn take(address: usize) -> Block {
    with_heap(|_, heap| lock(heap.shard(address)).remove(&address)).flatten().unwrap_or_default()
}

/// Counts a block that was taken as freed.
#[inline(always)]
pub fn freed(block: Block) {
    if block.is_known {
        with_heap(|session, heap| {
            let sums = heap.sums(block.stack)?;
            sums[2].fetch_add(1, Relaxed);
            sums[3].fetch_add(block.bytes, Relaxed);
            heap.note(session, heap.in_use.fetch_sub(block.bytes, Relaxed) - block.bytes);
            Some(())
        });
    }
}

/// Puts back one that a failed `realloc` has left as it was.
pub fn put_back(address: usize, block: Block) {
    if block.is_known {
        with_heap(|_, heap| lock(heap.shard(address)).insert(address, block));
    }
}

impl Heap {
    pub fn new(settings: &Settings) -> Option<Self> {
        (settings.heap_usage || settings.allocation_depth.is_some()).then(|| Self {
            depth: settings.allocation_depth,
            shards: (0..SHARDS).map(|_| Shard::default()).collect(),
            pages: (0..MOST_STACKS / STACKS_PER_PAGE).map(|_| OnceBox::new()).collect(),
            in_use: AtomicU64::new(0),
            peak: AtomicU64::new(0),
            noted: Default::default(),
        })
    }

    /// By the page, so that threads with arenas of their own seldom meet.
    #[inline(always)]
    fn shard(&self, address: usize) -> &Mutex<FxHashMap<usize, Block>> {
        &self.shards[(address >> 12).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - SHARDS.ilog2())].0
    }

    #[inline(always)]
    fn sums(&self, stack: u32) -> Option<&Sums> {
        let new_page = || {
            let mut page = Vec::new();
            page.try_reserve_exact(STACKS_PER_PAGE).map(|()| page.resize_with(STACKS_PER_PAGE, Sums::default))?;
            Ok::<_, std::collections::TryReserveError>(Box::new(page))
        };
        self.pages[stack as usize / STACKS_PER_PAGE]
            .get_or_try_init(new_page)
            .ok()?
            .get(stack as usize % STACKS_PER_PAGE)
    }

    #[inline(always)]
    fn note(&self, session: &Session, in_use: u64) {
        let [level, time] = &self.noted;
        if session.chosen.settings.heap_usage && in_use.abs_diff(level.load(Relaxed)) > in_use / NOTABLE_SHARE {
            let now = monotonic_ns();
            if now.saturating_sub(time.load(Relaxed)) >= SHORTEST_GAP_NS {
                level.store(in_use, Relaxed);
                time.store(now, Relaxed);
                guest::visit(|guest| gauges::note_heap(guest, session, in_use));
            }
        }
    }

    pub fn in_use(&self) -> u64 {
        self.in_use.load(Relaxed)
    }

    /// `None` until the probe has reported a block.
    pub fn summary(&self) -> Option<memory::Heap> {
        let pages = self.pages.iter().enumerate().filter_map(|(number, page)| Some((number, page.get()?)));
        let all = pages.flat_map(|(number, page)| ((number * STACKS_PER_PAGE) as u32..).zip(page));
        let row = |(stack, sums): (u32, &Sums)| {
            let [allocations, bytes, frees, freed] = sums.each_ref().map(|sum| sum.load(Relaxed));
            let (live_blocks, live_bytes) = (allocations.saturating_sub(frees), bytes.saturating_sub(freed));
            (allocations > 0).then_some((stack, Blocks { allocations, bytes, live_blocks, live_bytes }))
        };
        let stacks: Vec<_> = all.filter_map(row).collect();
        (!stacks.is_empty()).then(|| memory::Heap { peak: self.peak.load(Relaxed), stacks })
    }

    pub fn is_watched(&self) -> bool {
        self.peak.load(Relaxed) > 0
    }
}
