//! What Rust can't define: variadic functions, and one that returns twice.

use std::arch::naked_asm;

use crate::{exec_with_trailing_environment, forward, prepare_vfork};

/// Defines `name(path, ...)` as `target(path, array)`. The arguments that came in registers are stored right below
/// those that came on the stack, which makes one array of them all.
macro_rules! listed_arguments {
    ($($name:ident => $target:path,)*) => {$(
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            #[cfg(target_arch = "x86_64")]
            naked_asm!(
                "pop r11",
                "push r9", "push r8", "push rcx", "push rdx", "push rsi",
                "mov rsi, rsp",
                "push r11",
                "call {target}",
                "pop r11",
                "add rsp, 40",
                "push r11",
                "ret",
                target = sym $target,
            );
            #[cfg(target_arch = "aarch64")]
            naked_asm!(
                "stp x30, x1, [sp, -64]!",
                "stp x2, x3, [sp, 16]", "stp x4, x5, [sp, 32]", "stp x6, x7, [sp, 48]",
                "add x1, sp, 8",
                "bl {target}",
                "ldr x30, [sp], 64",
                "ret",
                target = sym $target,
            );
        }
    )*};
}

listed_arguments! {
    execl => forward::execv,
    execlp => forward::execvp,
    execle => exec_with_trailing_environment,
}

/// The child would overwrite any frame of ours before the parent returns through it, so this leaves none.
#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn vfork() -> libc::pid_t {
    #[cfg(target_arch = "x86_64")]
    naked_asm!("sub rsp, 8", "call {}", "add rsp, 8", "jmp rax", sym prepare_vfork);
    #[cfg(target_arch = "aarch64")]
    naked_asm!("str x30, [sp, -16]!", "bl {}", "ldr x30, [sp], 16", "mov x16, x0", "br x16", sym prepare_vfork);
}
