//! Takes the calls that `-finstrument-functions` puts into a program, and the jumps that skip them.

// The whole crate is C boundary.
#![allow(unsafe_code)]

use std::arch::naked_asm;
use std::ffi::{c_int, c_void};

use kymo_probe_support::recorder::Text;
use kymo_probe_support::{forward, next};

unsafe extern "C" {
    fn kymo_probe_enter();
    fn kymo_probe_leave();
    safe fn kymo_probe_jump(stack: usize, is_longjmp: bool);
}

type Each = unsafe extern "C" fn(taker: *mut c_void, address: u64, is_fortran: bool, texts: &[Text; 2]);

/// Gives the recorder the name and the file of each function in the module with this path and build id.
unsafe extern "C" fn list(module: &[Text; 2], each: Each, taker: *mut c_void) {
    // SAFETY: the recorder passes two `str`.
    let [path, build_id] =
        module.map(|text| unsafe { str::from_utf8_unchecked(std::slice::from_raw_parts(text.0, text.1)) });
    for symbol in std::panic::catch_unwind(|| kymo_symbols::functions_of(path, build_id)).unwrap_or_default() {
        let texts = [&symbol.function, &symbol.file].map(|text| Text::from(text.as_str()));
        // SAFETY: this is the call that the recorder expects.
        unsafe { each(taker, symbol.site.address, kymo_symbols::is_fortran(&symbol.file), &texts) };
    }
}

/// Each goes on in the recorder, with `list` and the function's stack pointer as its second and third argument.
macro_rules! hooks {
    ($($name:ident => $target:ident,)*) => {$(
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            #[cfg(target_arch = "x86_64")]
            naked_asm!(
                ".cfi_startproc", "lea rsi, [rip + {}]", "lea rdx, [rsp + 8]", "jmp [rip + {}@GOTPCREL]", ".cfi_endproc",
                sym list, sym $target,
            );
            #[cfg(target_arch = "aarch64")]
            naked_asm!("adrp x1, {0}", "add x1, x1, :lo12:{0}", "mov x2, sp", "b {1}", sym list, sym $target);
        }
    )*};
}

hooks! {
    __cyg_profile_func_enter => kymo_probe_enter,
    __cyg_profile_func_exit => kymo_probe_leave,
}

/// The stack pointer that `setjmp` saved. glibc hides it behind a secret of the process's.
#[cfg(target_arch = "x86_64")]
unsafe fn saved_stack(buffer: *const usize) -> Option<usize> {
    let secret: usize;
    // SAFETY: the secret is in the thread's control block, and the pointer is the seventh word of a `jmp_buf`.
    unsafe {
        std::arch::asm!("mov {}, fs:0x30", out(reg) secret, options(pure, readonly, nostack));
        Some(buffer.add(6).read().rotate_right(17) ^ secret)
    }
}

/// Functions that were jumped out of then end with the one around them.
#[cfg(not(target_arch = "x86_64"))]
unsafe fn saved_stack(_: *const usize) -> Option<usize> {
    None
}

macro_rules! jumps {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name(buffer: *const usize, value: c_int) {
            // SAFETY: the caller's promises are passed on, and this frame has nothing to drop.
            unsafe {
                saved_stack(buffer).inspect(|&stack| kymo_probe_jump(stack, true));
                forward!($name(buffer: *const usize, value: c_int) -> (), libc::abort())
            }
        }
    )*};
}

jumps!(longjmp _longjmp siglongjmp __longjmp_chk);

/// Clang, and C without `-fexceptions`, call no hook for the functions that an exception leaves.
#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn __cxa_begin_catch() {
    #[cfg(target_arch = "x86_64")]
    naked_asm!(".cfi_startproc", "lea rsi, [rsp + 8]", "jmp {}", ".cfi_endproc", sym begin_catch);
    #[cfg(target_arch = "aarch64")]
    naked_asm!("mov x1, sp", "b {}", sym begin_catch);
}

unsafe extern "C" fn begin_catch(exception: *mut c_void, stack: usize) -> *mut c_void {
    type Next = unsafe extern "C" fn(*mut c_void) -> *mut c_void;
    kymo_probe_jump(stack, false);
    // SAFETY: this is the function's type, and the runtime that has thrown defines it.
    unsafe { std::mem::transmute::<*mut c_void, Next>(next!(__cxa_begin_catch).address_anywhere())(exception) }
}
