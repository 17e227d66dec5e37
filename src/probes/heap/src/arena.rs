//! Memory for `dlsym`, which may allocate while it looks for the allocator. It is never reused, and so starts as zeros.

use std::cell::UnsafeCell;
use std::ptr::null_mut;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::Pointer;

const BYTES: usize = 16 << 10;

#[repr(align(64))]
struct Arena(UnsafeCell<[u8; BYTES]>);

// SAFETY: each part is handed out once.
unsafe impl Sync for Arena {}

static ARENA: Arena = Arena(UnsafeCell::new([0; BYTES]));
static USED: AtomicUsize = AtomicUsize::new(0);

pub fn take(bytes: usize) -> Pointer {
    let after = |used: usize| used.checked_add(bytes.max(1).checked_next_multiple_of(64)?).filter(|&end| end <= BYTES);
    USED.try_update(Relaxed, Relaxed, after).map_or(null_mut(), |start| ARENA.0.get().wrapping_byte_add(start).cast())
}

/// How much of the arena lies from `block` on, if that is in it.
fn rest_from(block: Pointer) -> Option<usize> {
    BYTES.checked_sub(block.addr().wrapping_sub(ARENA.0.get().addr())).filter(|&rest| rest > 0)
}

#[inline(always)]
pub fn holds(block: Pointer) -> bool {
    rest_from(block).is_some()
}

/// Returns `copy`.
///
/// # Safety
/// `copy` is null, or has room for `bytes`.
pub unsafe fn copy_out(block: Pointer, copy: Pointer, bytes: usize) -> Pointer {
    if !copy.is_null() {
        // SAFETY: it reads within the arena, and writes as the caller allows.
        unsafe { copy.copy_from(block, rest_from(block).unwrap_or(0).min(bytes)) };
    }
    copy
}
