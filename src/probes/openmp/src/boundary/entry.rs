//! The way from an exported symbol to [`wrappers::enter`], and on to the real function.
//!
//! All arguments and results of the wrapped functions are integers or pointers, so one stub serves them all. It can
//! also jump to the real function and leave no frame, since LLVM's runtime tells its tool the return address.

use std::ffi::{CStr, c_char};

use crate::wrappers::{self, Outcome};

/// Exports a function whose calls go to [`wrappers::enter`] with this row of the table.
macro_rules! export {
    ($name:ident, $row:expr) => {
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            use $crate::boundary::entry::stub;
            #[cfg(target_arch = "x86_64")]
            std::arch::naked_asm!("mov r11d, {}", "jmp {}", const $row, sym stub);
            #[cfg(target_arch = "aarch64")]
            std::arch::naked_asm!("mov x9, {}", "b {}", const $row, sym stub);
        }
    };
}

pub(crate) use export;

#[cfg(target_arch = "x86_64")]
const IN_REGISTERS: usize = 6;
#[cfg(target_arch = "aarch64")]
const IN_REGISTERS: usize = 8;

/// More than any function takes, as they have gained arguments without getting a new version.
const ARGUMENTS: usize = 14;

/// `rax` is kept too: it tells a variadic function how many vector registers hold arguments.
#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
pub unsafe extern "C" fn stub() {
    std::arch::naked_asm!(
        ".cfi_startproc",
        "sub rsp, 56",
        ".cfi_adjust_cfa_offset 56",
        "mov [rsp], rdi", "mov [rsp + 8], rsi", "mov [rsp + 16], rdx", "mov [rsp + 24], rcx",
        "mov [rsp + 32], r8", "mov [rsp + 40], r9", "mov [rsp + 48], rax",
        "mov rdi, rsp", "lea rsi, [rsp + 64]", "mov rdx, [rsp + 56]", "mov ecx, r11d",
        "call {dispatch}",
        "test rdx, rdx",
        "jnz 2f",
        "add rsp, 56",
        ".cfi_adjust_cfa_offset -56",
        "ret",
        ".cfi_adjust_cfa_offset 56",
        "2: mov r11, rdx",
        "mov rdi, [rsp]", "mov rsi, [rsp + 8]", "mov rdx, [rsp + 16]", "mov rcx, [rsp + 24]",
        "mov r8, [rsp + 32]", "mov r9, [rsp + 40]", "mov rax, [rsp + 48]",
        "add rsp, 56",
        ".cfi_adjust_cfa_offset -56",
        "jmp r11",
        ".cfi_endproc",
        dispatch = sym dispatch,
    );
}

#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
pub unsafe extern "C" fn stub() {
    std::arch::naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, -80]!",
        ".cfi_def_cfa_offset 80", ".cfi_offset x29, -80", ".cfi_offset x30, -72",
        "mov x29, sp",
        "stp x0, x1, [sp, 16]", "stp x2, x3, [sp, 32]", "stp x4, x5, [sp, 48]", "stp x6, x7, [sp, 64]",
        "add x0, sp, 16", "add x1, sp, 80", "mov x2, x30", "mov x3, x9",
        "bl {dispatch}",
        "mov x16, x1",
        "cbz x16, 2f",
        "ldp x0, x1, [sp, 16]", "ldp x2, x3, [sp, 32]", "ldp x4, x5, [sp, 48]", "ldp x6, x7, [sp, 64]",
        "2: ldp x29, x30, [sp], 80",
        ".cfi_def_cfa_offset 0", ".cfi_restore x29", ".cfi_restore x30",
        "cbz x16, 3f",
        "br x16",
        "3: ret",
        ".cfi_endproc",
        dispatch = sym dispatch,
    );
}

#[repr(C)]
struct Exit {
    result: usize,
    /// 0 to return the result instead.
    jump_to: usize,
}

/// # Safety
/// Only for the stub.
unsafe extern "C-unwind" fn dispatch(registers: *mut usize, stack: *const usize, caller: usize, row: usize) -> Exit {
    match wrappers::enter(Call { registers, stack, caller, row }) {
        Outcome::Return(result) => Exit { result, jump_to: 0 },
        Outcome::Forward(function) => Exit { result: 0, jump_to: function },
    }
}

/// A call by the program.
pub struct Call {
    /// Where the stub has saved the first arguments, and where the others are.
    registers: *mut usize,
    stack: *const usize,
    /// The return address.
    pub caller: usize,
    pub row: usize,
}

impl Call {
    #[inline(always)]
    pub fn argument(&self, index: usize) -> usize {
        let place = match index {
            ..IN_REGISTERS => self.registers.wrapping_add(index),
            _ => self.stack.wrapping_add(index.min(ARGUMENTS - 1) - IN_REGISTERS),
        };
        // SAFETY: the stub has saved the registers. Words past the last argument lie in the callers' frames; they are
        // only passed on, and the real function ignores them.
        unsafe { place.read_volatile() }
    }

    /// Replaces the first argument.
    #[inline(always)]
    pub fn redirect(&mut self, function: usize) {
        // SAFETY: the saved registers are this call's alone.
        unsafe { self.registers.write(function) }
    }

    /// `real` is a runtime's function of this call's row.
    #[inline(always)]
    pub fn make(&self, real: usize) -> usize {
        type W = usize;
        type Real = unsafe extern "C-unwind" fn(W, W, W, W, W, W, W, W, W, W, W, W, W, W) -> W;
        let [a, b, c, d, e, f, g, h, i, j, k, l, m, n] =
            std::array::from_fn::<_, ARGUMENTS, _>(|index| self.argument(index));
        // SAFETY: the function gets the words that the program meant for it.
        unsafe { std::mem::transmute::<usize, Real>(real)(a, b, c, d, e, f, g, h, i, j, k, l, m, n) }
    }

    /// The text of the source location that Clang passes first to `__kmpc_fork_call`.
    pub fn clang_location(&self) -> Option<&CStr> {
        #[repr(C)]
        struct Location {
            flags: [i32; 4],
            text: *const c_char,
        }
        // SAFETY: the runtime reads the same, and both pointers may be null.
        unsafe {
            let text = (self.argument(0) as *const Location).as_ref()?.text;
            (!text.is_null()).then(|| CStr::from_ptr(text))
        }
    }
}

/// Calls a function that GCC has outlined for a parallel region or a task.
#[inline(always)]
pub fn run_outlined(function: usize, data: usize) {
    // SAFETY: the program gave the function for being called with this data.
    unsafe { std::mem::transmute::<usize, unsafe extern "C-unwind" fn(usize)>(function)(data) }
}
