//! The stretch of a ring that the hot path may fill, and the time for which it may.
//!
//! The stretch never wraps around, which spares each event the arithmetic of a ring.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, Release};

use kymo_format::ring::Ring;

/// Four cache lines.
const WORDS_AHEAD: usize = 32;

/// Zeros are valid, and allow nothing.
pub struct Lease {
    /// In ticks.
    span: Cell<u64>,
    head: Cell<*const AtomicU64>,
    /// Where position 0 would be if the stretch reached back to it.
    base: Cell<*const AtomicU64>,
    end: Cell<u64>,
}

impl Lease {
    /// Lends the room from the ring's head to the next half of the ring, and the time up to the end of the time
    /// window at most. Signals must be blocked.
    pub fn grant(&self, ring: Ring<'static>, span: u64) {
        let first = ring.head();
        let words = ring.stretch(first, ring.room_until().min((first + 1).next_multiple_of(ring.capacity() / 2)));
        self.head.set(ring.head_word());
        self.base.set(words.as_ptr().wrapping_sub(first as usize));
        self.end.set(first + words.len() as u64);
        self.span.set(crate::window::limit(span));
    }

    pub fn revoke(&self) {
        self.span.set(0);
    }

    /// Does what `Ring::write` and `Ring::publish` do, if the lease still holds `offset` ticks after its start.
    #[inline(always)]
    pub fn try_append(&self, offset: u64, first: u64, fields: &[u64]) -> Option<()> {
        if offset >= self.span.get() {
            return None;
        }
        // SAFETY: the span is above 0 only after `grant`, and rings are never unmapped.
        let head = unsafe { &*self.head.get() };
        let position = head.load(Relaxed);
        if position + fields.len() as u64 >= self.end.get() {
            return None;
        }
        let place = self.base.get().wrapping_add(position as usize);
        // SAFETY: only this thread moves the head, and only forwards, so the record starts in the stretch that `grant`
        // took. It was just found to end in it too.
        let words = unsafe { std::slice::from_raw_parts(place, 1 + fields.len()) };
        words[0].store(first, Relaxed);
        words[1..].iter().zip(fields).for_each(|(word, &field)| word.store(field, Relaxed));
        head.store(position + words.len() as u64, Release);
        // Stores leave in order, so a message that follows would wait for a cache line of the ring.
        if !fields.is_empty() {
            claim_line(place.wrapping_add(WORDS_AHEAD));
        }
        Some(())
    }
}

/// Fetches a cache line for writing. After a plain prefetch the flusher's core would still hold a copy.
#[inline(always)]
fn claim_line(word: *const AtomicU64) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and changes nothing that a program can see.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) word, options(nostack, readonly, preserves_flags));
    }
    #[cfg(not(target_arch = "x86_64"))]
    kymo_format::ring::prefetch(word, 0);
}
