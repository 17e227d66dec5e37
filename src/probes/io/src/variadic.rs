//! What Rust can't define: each of these makes a `va_list` as the ABI says, and calls the function that takes one.

use std::arch::naked_asm;

/// With the number of its fixed arguments, and the register that follows theirs.
macro_rules! variadic {
    ($($name:ident($fixed:literal, $next:literal) => $target:ident,)*) => {$(
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            naked_asm!(
                ".cfi_startproc",
                // The list takes 24 bytes, and the registers are saved from byte 32 on.
                "sub rsp, 216",
                ".cfi_adjust_cfa_offset 216",
                "mov [rsp + 40], rsi", "mov [rsp + 48], rdx", "mov [rsp + 56], rcx", "mov [rsp + 64], r8", "mov [rsp + 72], r9",
                "movups [rsp + 80], xmm0", "movups [rsp + 96], xmm1", "movups [rsp + 112], xmm2", "movups [rsp + 128], xmm3",
                "movups [rsp + 144], xmm4", "movups [rsp + 160], xmm5", "movups [rsp + 176], xmm6", "movups [rsp + 192], xmm7",
                "mov dword ptr [rsp], {integers}",
                "mov dword ptr [rsp + 4], 48",
                "lea rax, [rsp + 224]", "mov [rsp + 8], rax",
                "lea rax, [rsp + 32]", "mov [rsp + 16], rax",
                concat!("mov ", $next, ", rsp"),
                "call [rip + {target}@GOTPCREL]",
                "add rsp, 216",
                ".cfi_adjust_cfa_offset -216",
                "ret",
                ".cfi_endproc",
                integers = const 8 * $fixed,
                target = sym crate::stdio::$target,
            );
        }
    )*};
}

variadic! {
    printf(1, "rsi") => vprintf,
    __printf_chk(2, "rdx") => __vprintf_chk,
    fprintf(2, "rdx") => vfprintf,
    __fprintf_chk(3, "rcx") => __vfprintf_chk,
    dprintf(2, "rdx") => vdprintf,
    __dprintf_chk(3, "rcx") => __vdprintf_chk,
    scanf(1, "rsi") => vscanf,
    __isoc99_scanf(1, "rsi") => __isoc99_vscanf,
    __isoc23_scanf(1, "rsi") => __isoc23_vscanf,
    fscanf(2, "rdx") => vfscanf,
    __isoc99_fscanf(2, "rdx") => __isoc99_vfscanf,
    __isoc23_fscanf(2, "rdx") => __isoc23_vfscanf,
}
