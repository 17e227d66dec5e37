//! Finds MPI's symbols, also in a library that was loaded late and in local scope, as Python loads it.

use std::ffi::{CStr, CString, c_int, c_void};
use std::mem::zeroed;
use std::ptr::NonNull;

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
        symbol_in(libc::RTLD_DEFAULT, name).or_else(|| self.symbol(name))
    }
}

/// The definition that the program would call without this library. It may be another tool's.
pub fn next_definition(name: &CStr) -> Option<Address> {
    let address = symbol_in(libc::RTLD_NEXT, name).or_else(|| in_any_scope(name))?;
    // Only to keep it loaded.
    Object::containing(address);
    Some(address)
}

fn in_any_scope(name: &CStr) -> Option<Address> {
    let own_path = NonNull::new(in_any_scope as *mut c_void).and_then(path_of);
    loaded_paths().into_iter().filter_map(Object::open).find_map(|object| {
        let address = object.symbol(name).filter(|&address| path_of(address) != own_path);
        object.close();
        address
    })
}

/// Without the executable, whose scope `RTLD_NEXT` has covered and whose definitions may lead back here.
fn loaded_paths() -> Vec<CString> {
    unsafe extern "C" fn collect(object: *mut libc::dl_phdr_info, _: usize, paths: *mut c_void) -> c_int {
        // SAFETY: the loader describes an object, whose name is a C string; `paths` is the vector below.
        unsafe { (*paths.cast::<Vec<CString>>()).push(CStr::from_ptr((*object).dlpi_name).into()) };
        0
    }
    let mut paths = Vec::<CString>::new();
    // SAFETY: the callback gets what it expects.
    unsafe { libc::dl_iterate_phdr(Some(collect), (&raw mut paths).cast()) };
    paths.retain(|path| !path.is_empty());
    paths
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

/// Takes the message of a failure away, or the program would find it in `dlerror`.
fn quietly(result: *mut c_void) -> Option<Address> {
    if result.is_null() {
        // SAFETY: it only touches this thread's message.
        unsafe { libc::dlerror() };
    }
    NonNull::new(result)
}
