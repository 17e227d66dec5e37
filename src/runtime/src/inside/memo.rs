//! Remembers one word for another, without a lock. It may forget.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::boundary::mapping::Mapping;

/// A set is one cache line, of four entries.
const SET_BITS: u32 = 13;
pub const ODD: u64 = 0x9e37_79b9_7f4a_7c15;

/// An entry is `key ^ value` and `value`, so one that is half written fits no key.
pub struct Memo {
    sets: &'static [[AtomicU64; 8]],
    turn: AtomicU64,
}

/// Makes one key out of two words.
#[inline(always)]
pub fn mix(key: u64, more: u64) -> u64 {
    (key.rotate_left(23) ^ more).wrapping_mul(ODD)
}

impl Memo {
    /// Without memory it remembers nothing.
    pub fn new() -> Self {
        let words = Mapping::new(None, 64 << SET_BITS).map_or(&[][..], Mapping::words);
        Self { sets: words.as_chunks().0, turn: AtomicU64::new(0) }
    }

    /// `key` comes from [`mix`].
    #[inline(always)]
    fn entries(&self, key: u64) -> &[[AtomicU64; 2]] {
        self.sets.get((key >> (64 - SET_BITS)) as usize).map_or(&[], |set| set.as_chunks().0)
    }

    #[inline(always)]
    pub fn get(&self, key: u64) -> Option<u64> {
        self.entries(key).iter().find_map(|[check, value]| {
            let value = value.load(Relaxed);
            (check.load(Relaxed) ^ value == key).then_some(value)
        })
    }

    pub fn put(&self, key: u64, value: u64) {
        let entries = self.entries(key);
        let free = entries.iter().find(|[check, _]| check.load(Relaxed) == 0);
        if let Some([check, place]) = free.or_else(|| entries.get(self.turn.fetch_add(1, Relaxed) as usize % 4)) {
            check.store(key ^ value, Relaxed);
            place.store(value, Relaxed);
        }
    }
}
