//! The definitions that this library's hide. `dlsym` is not safe where they are called, so it runs at load.

use std::ffi::CStr;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};

/// An index into [`NAMES`].
#[derive(Clone, Copy)]
pub enum Function {
    Exit,
    Vfork,
    Execv,
    Execve,
    Execvp,
    Execvpe,
    Fexecve,
    Execveat,
    Dlclose,
}

const NAMES: [&CStr; 9] =
    [c"_exit", c"vfork", c"execv", c"execve", c"execvp", c"execvpe", c"fexecve", c"execveat", c"dlclose"];

static ADDRESSES: [AtomicPtr<()>; NAMES.len()] = [const { AtomicPtr::new(null_mut()) }; NAMES.len()];
static RESOLVED: AtomicBool = AtomicBool::new(false);

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = resolve_all;

/// Another library's constructor may need one sooner. All are found then, so that a `vfork` child finds none.
extern "C" fn resolve_all() {
    if RESOLVED.load(Acquire) {
        return;
    }
    // SAFETY: the names end with a NUL, and `errno` is this thread's own.
    unsafe {
        let errno = *libc::__errno_location();
        for (name, place) in NAMES.iter().zip(&ADDRESSES) {
            let address = libc::dlsym(libc::RTLD_NEXT, name.as_ptr());
            if address.is_null() {
                // Or the program would take the message for one of its own.
                libc::dlerror();
            }
            place.store(address.cast(), Relaxed);
        }
        *libc::__errno_location() = errno;
    }
    RESOLVED.store(true, Release);
}

impl Function {
    /// Null if the C library lacks it.
    pub fn address(self) -> *mut () {
        resolve_all();
        ADDRESSES[self as usize].load(Relaxed)
    }
}
