//! Finds symbols, also in a library that was loaded late and in local scope, as Python loads it.

use std::ffi::{CStr, CString, c_void};
use std::mem::{transmute_copy, zeroed};
use std::ptr::NonNull;

use super::loaded::{Loaded, all};

pub type Address = NonNull<c_void>;

/// A loaded object. It is never closed, so that its addresses stay valid after the program's own `dlclose`.
pub struct Object {
    scope: *mut c_void,
    pub path: CString,
}

impl Object {
    pub fn containing(address: Address) -> Option<Self> {
        Self::open(path_of(address)?)
    }

    /// Before glibc 2.36, only a search from a library's own handle gives the newest version of what was `found` in it.
    pub fn newest_version(found: Address, name: &CStr) -> Address {
        Self::containing(found).and_then(|object| object.symbol(name)).unwrap_or(found)
    }

    fn open(path: CString) -> Option<Self> {
        // SAFETY: the path ends with a NUL, and with `RTLD_NOLOAD` no code is loaded or run.
        let scope = quietly(unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) })?;
        Some(Self { scope: scope.as_ptr(), path })
    }

    fn close(self) {
        // SAFETY: this undoes `open`.
        unsafe { libc::dlclose(self.scope) };
    }

    /// Looks in the object and in those that it needs.
    pub fn symbol(&self, name: &CStr) -> Option<Address> {
        symbol_in(self.scope, name)
    }

    /// The executable may have a copy of the variable, and then that is the one in use.
    pub fn variable(&self, name: &CStr) -> Option<Address> {
        global_variable(name).or_else(|| self.symbol(name))
    }

    /// # Safety
    /// `F` is the type of a pointer to the function.
    pub unsafe fn function<F>(&self, name: &CStr) -> Option<F> {
        // SAFETY: as the caller promises.
        self.symbol(name).map(|address| unsafe { transmute_copy(&address) })
    }
}

pub fn global_variable(name: &CStr) -> Option<Address> {
    symbol_in(libc::RTLD_DEFAULT, name)
}

/// The definition that follows this library's in the global scope. It may be another tool's.
pub fn global_definition(name: &CStr) -> Option<Address> {
    symbol_in(libc::RTLD_NEXT, name)
}

/// The same for a function that the C library keeps only for old programs, such as `__xstat`.
pub fn oldest_definition(name: &CStr) -> Option<Address> {
    let version = if cfg!(target_arch = "x86_64") { c"GLIBC_2.2.5" } else { c"GLIBC_2.17" };
    // SAFETY: both texts end with a NUL.
    quietly(unsafe { libc::dlvsym(libc::RTLD_NEXT, name.as_ptr(), version.as_ptr()) })
}

/// The first definition, other than this library's, in the scope of a library.
pub fn definition_in(library: &Loaded, name: &CStr) -> Option<Address> {
    // The executable's scope is the global one, and its definitions may lead back here.
    let object = Object::open(Some(library.path.clone()).filter(|path| !path.is_empty())?)?;
    let address = object.symbol(name);
    object.close();
    address.filter(|&address| path_of(address) != NonNull::new(definition_in as *mut c_void).and_then(path_of))
}

/// The next definition, also in a library that came later or in local scope. That library then stays loaded.
pub fn definition_anywhere(name: &CStr) -> Option<Address> {
    let found = global_definition(name).or_else(|| all().iter().find_map(|library| definition_in(library, name)))?;
    Object::containing(found).map(|_kept_for_good| found)
}

fn path_of(address: Address) -> Option<CString> {
    // SAFETY: zeros are a valid `Dl_info`, and on success its file name is null or a C string.
    unsafe {
        let mut found: libc::Dl_info = zeroed();
        let known = libc::dladdr(address.as_ptr(), &mut found) != 0 && !found.dli_fname.is_null();
        known.then(|| CStr::from_ptr(found.dli_fname).into())
    }
}

fn symbol_in(scope: *mut c_void, name: &CStr) -> Option<Address> {
    // SAFETY: the scope is a pseudo-handle or an open object's, and the name ends with a NUL.
    quietly(unsafe { libc::dlsym(scope, name.as_ptr()) })
}

/// Gives `dlerror` the message that a search for a missing symbol leaves.
pub fn report_missing(name: &CStr) {
    // SAFETY: the name ends with a NUL.
    unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) };
}

/// Takes the message of a failure away, or the program would find it in `dlerror`.
fn quietly(result: *mut c_void) -> Option<Address> {
    if result.is_null() {
        // SAFETY: it only touches this thread's message.
        unsafe { libc::dlerror() };
    }
    NonNull::new(result)
}
