//! The definition that a probe's own hides.

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use crate::{keeping_errno, loader};

pub struct Next {
    name: &'static CStr,
    /// Null until it has been looked for, and [`MISSING`] if that was in vain.
    address: AtomicPtr<c_void>,
}

const MISSING: *mut c_void = std::ptr::without_provenance_mut(1);

impl Next {
    /// `name` ends with a NUL.
    pub const fn new(name: &'static str) -> Self {
        let Ok(name) = CStr::from_bytes_with_nul(name.as_bytes()) else { panic!("a name ends with a NUL") };
        Self { name, address: AtomicPtr::new(null_mut()) }
    }

    /// In the global scope as it was at first, or null.
    #[inline(always)]
    pub fn address(&self) -> *mut c_void {
        match self.address.load(Acquire) {
            address if address.addr() > MISSING.addr() => address,
            MISSING => null_mut(),
            _ => self.look_up(),
        }
    }

    #[cold]
    fn look_up(&self) -> *mut c_void {
        let found =
            keeping_errno(|| loader::global_definition(self.name).or_else(|| loader::oldest_definition(self.name)));
        self.address.store(found.map_or(MISSING, |address| address.as_ptr()), Release);
        found.map_or(null_mut(), |address| address.as_ptr())
    }

    /// Also in a library that came later or in local scope, as the C++ runtime does under Python.
    pub fn address_anywhere(&self) -> *mut c_void {
        if self.address().is_null() {
            let search = || loader::definition_anywhere(self.name);
            keeping_errno(search).inspect(|found| self.address.store(found.as_ptr(), Release));
        }
        self.address()
    }
}

/// The [`Next`] of a function. It is looked up at load, since its first call may come from a signal handler.
#[macro_export]
macro_rules! next {
    ($name:ident) => {{
        static NEXT: $crate::next::Next = $crate::next::Next::new(concat!(stringify!($name), "\0"));
        #[used]
        #[unsafe(link_section = ".init_array.00200")]
        static AT_LOAD: extern "C" fn() = {
            extern "C" fn look_up() {
                NEXT.address();
            }
            look_up
        };
        &NEXT
    }};
}

/// Calls that definition, which has this type. Where there is none, the last expression stands in.
#[macro_export]
macro_rules! forward {
    ($name:ident($($argument:ident: $type:ty),*) -> $result:ty, $otherwise:expr) => {{
        type Function = Option<unsafe extern "C-unwind" fn($($type),*) -> $result>;
        match std::mem::transmute::<*mut std::ffi::c_void, Function>($crate::next!($name).address()) {
            Some(next) => next($($argument),*),
            None => $otherwise,
        }
    }};
}

/// Fails as a system call that does not exist.
pub fn unsupported<T>(failure: T) -> T {
    // SAFETY: `errno` is this thread's own.
    unsafe { *libc::__errno_location() = libc::ENOSYS };
    failure
}
