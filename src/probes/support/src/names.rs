//! The name of a function's calls, which is made at the first of them.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use kymo_format::MAX_NAME_ID;

use crate::recorder::{self, NO_NAME};
use crate::registry::Registry;

const UNKNOWN: u32 = 0;
const LEFT_OUT: u32 = u32::MAX;
const BY_CALLER: u32 = u32::MAX - 1;

#[derive(Default)]
pub struct CallName(AtomicU32);

impl CallName {
    pub const fn new() -> Self {
        Self(AtomicU32::new(UNKNOWN))
    }

    /// [`NO_NAME`] if the measurement leaves it out. `caller` gives the return address, or 0, for `callsite`.
    #[inline(always)]
    pub fn get(
        &'static self,
        category: &str,
        text: impl FnOnce() -> &'static str,
        caller: impl FnOnce() -> usize,
    ) -> u32 {
        match self.0.load(Relaxed) {
            name @ 1..=MAX_NAME_ID => name,
            LEFT_OUT => NO_NAME,
            _ => self.make(category, text().as_bytes(), caller),
        }
    }

    #[cold]
    #[inline(never)]
    fn make(&'static self, category: &str, text: &[u8], caller: impl FnOnce() -> usize) -> u32 {
        static SITES: Registry<[usize; 2], u32> = Registry::new();
        if self.0.load(Relaxed) == UNKNOWN {
            let known = match recorder::name(category, text) {
                NO_NAME => LEFT_OUT,
                _ if recorder::is_switched_on("callsite") => BY_CALLER,
                name => name,
            };
            self.0.store(known, Relaxed);
        }
        match self.0.load(Relaxed) {
            LEFT_OUT => NO_NAME,
            BY_CALLER => {
                let caller = caller();
                *SITES.get_or_make([caller, std::ptr::from_ref(self).addr()], || match caller {
                    0 => recorder::name(category, text),
                    _ => recorder::name_at(category, text, caller - 1),
                })
            }
            name => name,
        }
    }
}
