//! Tells a thread's outermost call from those that the library, its bindings or another tool make within it.

use std::cell::Cell;
use std::hint::black_box;
use std::mem::MaybeUninit;

/// The stack that each wrapper sets aside and never touches. With the rest of its frame it stays below a page.
const MARGIN_BYTES: usize = 3072;

#[cfg(target_arch = "x86_64")]
std::arch::global_asm!(
    ".pushsection .tbss.kymo_outermost,\"awT\",@nobits",
    ".globl kymo_outermost",
    ".hidden kymo_outermost",
    ".type kymo_outermost,@tls_object",
    ".balign 8",
    "kymo_outermost: .zero 8",
    ".popsection",
);

/// Where the margin of the thread's outermost call lies, or 0. The reference can't leave its thread.
///
/// It is initial-exec TLS, which a preloaded library may use, and which spares a call to `__tls_get_addr`.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn outermost_margin() -> &'static Cell<usize> {
    let address: *const Cell<usize>;
    // SAFETY: this is the ABI's sequence for such a variable, which lasts as long as its thread.
    unsafe {
        std::arch::asm!(
            "mov %fs:0, {0}",
            "add kymo_outermost@gottpoff(%rip), {0}",
            out(reg) address,
            options(att_syntax, pure, nomem, nostack),
        );
        &*address
    }
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn outermost_margin() -> &'static Cell<usize> {
    thread_local!(static MARGIN: Cell<usize> = const { Cell::new(0) });
    // SAFETY: with no destructor, the value lasts as long as its thread.
    unsafe { &*MARGIN.with(std::ptr::from_ref) }
}

/// Runs `handle`, or only `forward` if a wrapper is already at work on this thread.
///
/// A flag would stay set for good after a `longjmp` or an exception out of a call, so the stack tells instead: an inner
/// call's margin lies wholly below the outer one's. A later call from about the same depth overlaps it.
#[inline(always)]
pub fn outermost<T>(forward: impl FnOnce() -> T, handle: impl FnOnce() -> T) -> T {
    let margin = MaybeUninit::<[u8; MARGIN_BYTES]>::uninit();
    let here = margin.as_ptr() as usize;
    let outermost = outermost_margin();
    if here + MARGIN_BYTES <= outermost.get() {
        return forward();
    }
    outermost.set(here);
    let result = handle();
    outermost.set(0);
    black_box(&margin);
    result
}
