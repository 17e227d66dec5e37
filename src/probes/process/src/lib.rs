//! Tells the recorder of what no exit or fork handler sees: `_exit`, `exec`, `vfork` and `dlclose`.
//!
//! Most of these may be called in a signal handler or a `vfork` child, so nothing here allocates or takes a lock.

// The whole crate is C boundary.
#![allow(unsafe_code)]

mod next;
mod shims;

use std::ffi::{c_char, c_int, c_void};

use next::Function;

type Text = *const c_char;
type Texts = *const Text;

unsafe extern "C" {
    safe fn kymo_probe_exit();
    safe fn kymo_probe_exec(leaving: bool);
    safe fn kymo_probe_vfork();
    safe fn kymo_probe_start();
    safe fn kymo_probe_unload(begins: bool);
}

#[used]
#[unsafe(link_section = ".init_array")]
static START: extern "C" fn() = {
    extern "C" fn start() {
        kymo_probe_start();
    }
    start
};

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn dlclose(library: *mut c_void) -> c_int {
    type Next = unsafe extern "C-unwind" fn(*mut c_void) -> c_int;
    kymo_probe_unload(true);
    // SAFETY: this is the type of `dlclose`, and the caller's promises are passed on.
    let failure = unsafe { std::mem::transmute::<*mut (), Next>(Function::Dlclose.address())(library) };
    kymo_probe_unload(false);
    failure
}

#[unsafe(no_mangle)]
extern "C" fn _exit(status: c_int) -> ! {
    kymo_probe_exit();
    // SAFETY: this is the type of `_exit`, which is in every C library.
    unsafe { std::mem::transmute::<*mut (), extern "C" fn(c_int) -> !>(Function::Exit.address())(status) }
}

#[unsafe(no_mangle)]
extern "C" fn _Exit(status: c_int) -> ! {
    _exit(status)
}

/// Defines each function, and beside it one that the shims can call without going through the dynamic linker.
macro_rules! exec_family {
    ($($name:ident($($argument:ident: $type:ty),*) => $function:ident,)*) => {
        $(
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name($($argument: $type),*) -> c_int {
                // SAFETY: the caller's promises are passed on.
                unsafe { forward::$name($($argument),*) }
            }
        )*

        mod forward {
            use super::*;
            $(
                pub unsafe extern "C" fn $name($($argument: $type),*) -> c_int {
                    type Next = Option<unsafe extern "C" fn($($type),*) -> c_int>;
                    // SAFETY: the address is null or that of the function of this name, which has this type.
                    let next = unsafe { std::mem::transmute::<*mut (), Next>(Function::$function.address()) };
                    let Some(next) = next else { return unsupported() };
                    kymo_probe_exec(true);
                    // SAFETY: the caller's promises are passed on.
                    let failure = unsafe { next($($argument),*) };
                    kymo_probe_exec(false);
                    failure
                }
            )*
        }
    };
}

exec_family! {
    execv(path: Text, arguments: Texts) => Execv,
    execve(path: Text, arguments: Texts, environment: Texts) => Execve,
    execvp(file: Text, arguments: Texts) => Execvp,
    execvpe(file: Text, arguments: Texts, environment: Texts) => Execvpe,
    fexecve(descriptor: c_int, arguments: Texts, environment: Texts) => Fexecve,
    execveat(directory: c_int, path: Text, arguments: Texts, environment: Texts, flags: c_int) => Execveat,
}

/// glibc has `execveat` only since 2.34.
fn unsupported() -> c_int {
    // SAFETY: `errno` is this thread's own.
    unsafe { *libc::__errno_location() = libc::ENOSYS };
    -1
}

/// `execle`, once its arguments are an array.
unsafe extern "C" fn exec_with_trailing_environment(path: Text, arguments: Texts) -> c_int {
    // SAFETY: the arguments of `execle` end with a null pointer, which the environment follows.
    unsafe {
        let mut last = arguments;
        while !(*last).is_null() {
            last = last.add(1);
        }
        forward::execve(path, arguments, (*last.add(1)).cast())
    }
}

/// Returns the `vfork` to jump to.
extern "C" fn prepare_vfork() -> *mut () {
    kymo_probe_vfork();
    Function::Vfork.address()
}
