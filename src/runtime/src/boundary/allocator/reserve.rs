//! Memory that the process has had since it was loaded, for when the kernel gives no more. Rust aborts a program in
//! which an allocation fails, so the recorder must be able to finish what it has begun, and to say why it stops.

use std::cell::UnsafeCell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const BLOCKS: usize = u64::BITS as usize;

#[repr(C, align(4096))]
pub struct Reserve<const BLOCK: usize> {
    blocks: UnsafeCell<[[u8; BLOCK]; BLOCKS]>,
    /// A bit for each block.
    taken: AtomicU64,
}

// SAFETY: only addresses of blocks are handed out, each to the one thread that has set its bit.
unsafe impl<const BLOCK: usize> Sync for Reserve<BLOCK> {}

impl<const BLOCK: usize> Reserve<BLOCK> {
    pub const fn new() -> Self {
        Self { blocks: UnsafeCell::new([[0; BLOCK]; BLOCKS]), taken: AtomicU64::new(0) }
    }

    /// The bits of as many blocks as `bytes` need, if there are that many.
    fn run(bytes: usize) -> Option<u64> {
        Some(u64::MAX >> BLOCKS.checked_sub(bytes.div_ceil(BLOCK).max(1))?)
    }

    /// Gives zeros, as a new mapping would, from as near the start as it can.
    pub fn take(&self, bytes: usize) -> Option<*mut u8> {
        let run = Self::run(bytes)?;
        let mut first = 0;
        let claim = |taken: u64| {
            first = (0..=run.leading_zeros()).find(|first| taken & (run << first) == 0)?;
            Some(taken | (run << first))
        };
        self.taken.fetch_update(Acquire, Relaxed, claim).ok()?;
        let memory = self.blocks.get().cast::<u8>().wrapping_add(first as usize * BLOCK);
        // SAFETY: these bytes lie in the blocks that were just claimed.
        unsafe { memory.write_bytes(0, bytes) };
        Some(memory)
    }

    /// Returns whether `memory` came from here.
    pub fn give_back(&self, memory: *mut u8, bytes: usize) -> bool {
        let first = memory.addr().wrapping_sub(self.blocks.get().addr()) / BLOCK;
        let run = Self::run(bytes).filter(|_| first < BLOCKS);
        run.map(|run| self.taken.fetch_and(!(run << first), Release)).is_some()
    }

    /// Until it is, the second half is free in one piece.
    pub fn is_low(&self) -> bool {
        self.taken.load(Relaxed) >> (BLOCKS / 2) != 0
    }
}
