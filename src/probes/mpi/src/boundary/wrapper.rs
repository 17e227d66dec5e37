//! What every wrapper does: find the real function, and hand the outermost call on a thread to its handler.

use std::cell::Cell;
use std::ffi::c_int;
use std::hint::black_box;
use std::mem::MaybeUninit;

/// What a call returns if the process has no MPI. It is an error class in every ABI.
pub const NO_MPI: c_int = 16;

/// Defines the wrappers of a table. Its rows are `MPI_Name(parameters) => handler(some of them);`.
///
/// Every parameter of MPI's C functions is an integer or a pointer, and so takes one machine word. The handler's
/// signature gives a type to those that it reads, and the table must agree with the standard on them.
macro_rules! wrappers {
    ($($name:ident($($parameter:ident),*) => $($handler:ident)::+($($read:ident),*);)*) => {$(#[allow(non_snake_case)] mod $name {
        use super::*;

        /// Adds the return address to the arguments. In a floating-point register, it moves none of the others.
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            #[cfg(target_arch = "x86_64")]
            std::arch::naked_asm!("movq xmm0, qword ptr [rsp]", "jmp {}", sym wrapper);
            #[cfg(target_arch = "aarch64")]
            std::arch::naked_asm!("fmov d0, x30", "b {}", sym wrapper);
        }

        unsafe extern "C-unwind" fn wrapper($($parameter: usize,)* caller: f64) -> std::ffi::c_int {
            use $crate::boundary::routes::Function;
            use $crate::boundary::wrapper::{NO_MPI, outermost};
            use $crate::call::{Call, Timer};
            type Real = unsafe extern "C-unwind" fn($($parameter: usize),*) -> std::ffi::c_int;
            static FUNCTION: Function = Function::new(concat!(stringify!($name), "\0"));

            let Some(function) = FUNCTION.resolve(caller.to_bits() as usize) else { return NO_MPI };
            // A handler may put a status of its own in place of an ignored one.
            $(let $parameter = std::cell::Cell::new($parameter);)*
            // SAFETY: the function of this name gets the words that the program meant for it.
            let real = || unsafe { std::mem::transmute::<usize, Real>(function.address)($($parameter.get()),*) };
            outermost(&real, #[inline(always)] || {
                let timer = Timer::new(function.name, &real);
                let Some(mpi) = function.library else { return timer.time() };
                $(
                    // SAFETY: the table gives each parameter to one of the handler's that has its type.
                    let $read = unsafe { $crate::boundary::arguments::Argument::from_word(&$read, &mpi.abi) };
                )*
                $($handler)::+(Call::new(timer, mpi), $($read),*)
            })
        }
    })*};
}

pub(crate) use wrappers;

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
/// A flag would stay set for good after a `longjmp` or an exception out of MPI, so the stack tells instead: an inner
/// call's margin lies wholly below the outer one's. A later call from about the same depth overlaps it.
#[inline(always)]
pub fn outermost(forward: impl FnOnce() -> c_int, handle: impl FnOnce() -> c_int) -> c_int {
    let margin = MaybeUninit::<[u8; MARGIN_BYTES]>::uninit();
    let here = margin.as_ptr() as usize;
    let outermost = outermost_margin();
    if here + MARGIN_BYTES <= outermost.get() {
        return forward();
    }
    outermost.set(here);
    let code = handle();
    outermost.set(0);
    black_box(&margin);
    code
}
