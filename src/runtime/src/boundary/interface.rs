//! Gives a process one recorder: a copy from `libkymo.a` hands every call to `libkymo.so`, if that is loaded.

use kymo_format::event::Head;

use crate::hot::Event;

/// `libkymo.so`'s entry points. Copies of any age call it, so it only ever grows at its end.
#[repr(C)]
pub struct Interface {
    size: usize,
    intern: unsafe extern "C" fn(text: *const u8, length: usize) -> u32,
    record: unsafe extern "C" fn(head: Head, fields: *const u64, count: usize),
    pub now: extern "C" fn() -> u64,
    pub set_paused: extern "C" fn(paused: bool),
    pub flush: extern "C" fn() -> bool,
}

impl Interface {
    pub fn intern(&self, text: &[u8]) -> u32 {
        // SAFETY: pointer and length are those of a slice.
        unsafe { (self.intern)(text.as_ptr(), text.len()) }
    }

    pub fn record(&self, event: Event<'_>) {
        // SAFETY: pointer and length are those of a slice.
        unsafe { (self.record)(event.head, event.fields.as_ptr(), event.fields.len()) }
    }
}

/// The recorder to defer to, if that is not this one.
#[cfg(feature = "shared")]
#[inline(always)]
pub fn shared_recorder() -> Option<&'static Interface> {
    None
}

/// The recorder to defer to, if that is not this one.
#[cfg(not(feature = "shared"))]
#[inline]
pub fn shared_recorder() -> Option<&'static Interface> {
    static FOUND: once_cell::race::OnceBox<Option<&'static Interface>> = once_cell::race::OnceBox::new();
    // SAFETY: only libkymo.so defines the symbol, as an `Interface`, and it is never unloaded. A failed look-up
    // leaves a message that the program's next `dlerror` must not find.
    let look_up = || unsafe {
        let found = libc::dlsym(libc::RTLD_DEFAULT, c"kymo_interface_v1".as_ptr()).cast::<Interface>().as_ref();
        libc::dlerror();
        found.filter(|interface| interface.size >= size_of::<Interface>())
    };
    // Only a look-up that fails allocates, and the program's allocator may record.
    if FOUND.get().is_none() && super::guest::is_visiting() {
        return None;
    }
    *FOUND.get_or_init(|| Box::new(super::guest::visit(|_| look_up()).flatten()))
}

#[cfg(feature = "shared")]
mod exported {
    use std::slice::from_raw_parts;

    use super::{Head, Interface};
    use crate::{hot, names, process};

    #[unsafe(export_name = "kymo_interface_v1")]
    static INTERFACE: Interface = Interface { size: size_of::<Interface>(), intern, record, now, set_paused, flush };

    unsafe extern "C" fn intern(text: *const u8, length: usize) -> u32 {
        // SAFETY: `Interface::intern` passes a slice.
        names::intern("", unsafe { from_raw_parts(text, length) })
    }

    unsafe extern "C" fn record(head: Head, fields: *const u64, count: usize) {
        // SAFETY: `Interface::record` passes a slice.
        hot::record(head, unsafe { from_raw_parts(fields, count) });
    }

    extern "C" fn now() -> u64 {
        process::now()
    }

    extern "C" fn set_paused(paused: bool) {
        process::set_paused(paused);
    }

    extern "C" fn flush() -> bool {
        process::flush()
    }
}
