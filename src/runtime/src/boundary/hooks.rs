//! What the C library calls when the recorder is loaded, when a thread ends and when the process does.

use std::ffi::{c_int, c_void};
use std::num::NonZeroUsize;

use once_cell::race::OnceNonZeroUsize;

use super::{guest, last_error};
use crate::{inside, process, window, writer};

unsafe extern "C" {
    fn at_quick_exit(handler: extern "C" fn()) -> c_int;
}

// With the priority, these come first and last also among a statically linked program's own.
#[used]
#[unsafe(link_section = ".init_array.00101")]
static ON_LOAD: extern "C" fn() = on_load;
#[used]
#[unsafe(link_section = ".fini_array.00101")]
static ON_EXIT: extern "C" fn() = on_exit;

extern "C" fn on_load() {
    // Done now, since these are not safe in the signal handler that the first event may come from.
    super::interface::shared_recorder();
    guest::visit(|guest| {
        #[cfg(not(feature = "shared"))]
        stay_loaded();
        process::origin(guest);
        thread_key();
        super::thread_local::find_fixed_offset();
        // SAFETY: the C library drops the handler when the code that registered it is unloaded.
        unsafe { at_quick_exit(on_exit) };
    });
}

/// Does for a plug-in that contains `libkymo.a` what `-z nodelete` does for `libkymo.so`.
#[cfg(not(feature = "shared"))]
fn stay_loaded() {
    type Dlopen = unsafe extern "C" fn(*const std::ffi::c_char, c_int) -> *mut c_void;
    // SAFETY: zeros are a valid `Dl_info`, whose name is a C string once it is filled in. `Dlopen` is the type of
    // `dlopen`, which is looked up because the linker warns of it in every fully static program.
    unsafe {
        let object_at = |address: usize| {
            let mut object: libc::Dl_info = std::mem::zeroed();
            (libc::dladdr(address as *const c_void, &mut object) != 0).then_some(object)
        };
        if let Some(own) = object_at((&raw const ON_LOAD).addr())
            && object_at(libc::getauxval(libc::AT_PHDR) as usize).is_none_or(|main| main.dli_fbase != own.dli_fbase)
        {
            let dlopen: Option<Dlopen> = std::mem::transmute(libc::dlsym(libc::RTLD_DEFAULT, c"dlopen".as_ptr()));
            dlopen.map(|dlopen| dlopen(own.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE));
            libc::dlerror();
        }
    }
}

pub(super) extern "C" fn on_exit() {
    inside::functions::end_all();
    guest::visit(process::finish);
}

extern "C" fn on_thread_end(_: *mut c_void) {
    inside::functions::end_all();
    guest::visit(|guest| {
        inside::end_thread(guest);
        writer::end_thread(guest);
        last_error::forget();
        window::forget();
    });
}

fn thread_key() -> Option<libc::pthread_key_t> {
    static KEY_PLUS_ONE: OnceNonZeroUsize = OnceNonZeroUsize::new();
    let create = || {
        let mut key = 0;
        // SAFETY: `key` is valid for writing, and the recorder's code is never unloaded.
        let failure = unsafe { libc::pthread_key_create(&mut key, Some(on_thread_end)) };
        NonZeroUsize::new(key as usize + 1).filter(|_| failure == 0).ok_or(())
    };
    KEY_PLUS_ONE.get_or_try_init(create).ok().map(|key| (key.get() - 1) as libc::pthread_key_t)
}

/// Has [`writer::end_thread`] called when this thread ends.
pub fn watch_thread() {
    if let Some(key) = thread_key() {
        // SAFETY: the key is ours. Its value only has to be other than null, and is never followed.
        unsafe { libc::pthread_setspecific(key, std::ptr::dangling()) };
    }
}
