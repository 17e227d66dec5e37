//! Gives a process one recorder: a copy from `libkymo.a` hands every call to `libkymo.so`, if that is loaded.

use std::ffi::{CStr, c_char, c_int};

use kymo_format::event::Head;

use super::c_types::{KYMO_ERROR_READ, KYMO_OK};
use crate::chosen::Wish;
use crate::error::{Error, Status};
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
    record_always: unsafe extern "C" fn(head: Head, fields: *const u64, count: usize),
    pub lose: extern "C" fn(head: Head, name: u32),
    text: extern "C" fn(name: u32, length: &mut usize) -> *const u8,
    locate: unsafe extern "C" fn(name: u32, file: *const u8, length: usize, line: u32),
    load_measurement: unsafe extern "C" fn(name: *const c_char, length: usize) -> c_int,
    set_attribute: unsafe extern "C" fn(*const c_char, usize, *const c_char, usize) -> c_int,
    last_error: extern "C" fn() -> *const c_char,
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

    pub fn record_always(&self, event: Event<'_>) {
        // SAFETY: pointer and length are those of a slice.
        unsafe { (self.record_always)(event.head, event.fields.as_ptr(), event.fields.len()) }
    }

    pub fn text(&self, name: u32) -> Option<&'static [u8]> {
        let mut length = 0;
        let text = (self.text)(name, &mut length);
        // SAFETY: unless it is null, pointer and length are those of a name, which is never freed.
        (!text.is_null()).then(|| unsafe { std::slice::from_raw_parts(text, length) })
    }

    pub fn locate(&self, name: u32, file: &[u8], line: u32) {
        // SAFETY: pointer and length are those of a slice.
        unsafe { (self.locate)(name, file.as_ptr(), file.len(), line) }
    }

    pub fn wish(&self, wish: Wish<'_>) -> Result<(), Error> {
        // SAFETY: each pointer and length are those of a slice, and the last error is always a C string.
        unsafe {
            let status = match wish {
                Wish::Load(name) => (self.load_measurement)(name.as_ptr().cast(), name.len()),
                Wish::Set { attribute, value } => {
                    (self.set_attribute)(attribute.as_ptr().cast(), attribute.len(), value.as_ptr().cast(), value.len())
                }
            };
            let error = |status| Err(Error::new(status, CStr::from_ptr((self.last_error)()).to_string_lossy()));
            match status {
                KYMO_OK => Ok(()),
                KYMO_ERROR_READ => error(Status::Read),
                _ => error(Status::Invalid),
            }
        }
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

    use super::{Event, Head, Interface, c_char, c_int};
    use crate::boundary::from_c::text_n;
    use crate::boundary::{last_error, measurement_api};
    use crate::{hot, names, pause, process, writer};

    #[unsafe(export_name = "kymo_interface_v1")]
    static INTERFACE: Interface = Interface {
        size: size_of::<Interface>(),
        intern,
        record,
        now,
        set_paused,
        flush,
        record_always,
        lose,
        text,
        locate,
        load_measurement,
        set_attribute,
        last_error: last_error::message,
    };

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
        pause::set_by_program(paused);
    }

    extern "C" fn flush() -> bool {
        process::flush()
    }

    unsafe extern "C" fn record_always(head: Head, fields: *const u64, count: usize) {
        // SAFETY: `Interface::record_always` passes a slice.
        hot::record_always(Event { head, fields: unsafe { from_raw_parts(fields, count) }, timed: true });
    }

    extern "C" fn lose(head: Head, name: u32) {
        writer::lose(head, name);
    }

    extern "C" fn text(name: u32, length: &mut usize) -> *const u8 {
        let Some(text) = names::text(name) else { return std::ptr::null() };
        *length = text.len();
        text.as_ptr()
    }

    unsafe extern "C" fn locate(name: u32, file: *const u8, length: usize, line: u32) {
        // SAFETY: `Interface::locate` passes a slice.
        names::locate(name, unsafe { from_raw_parts(file, length) }, line);
    }

    unsafe extern "C" fn load_measurement(name: *const c_char, length: usize) -> c_int {
        // SAFETY: `Interface::wish` passes a slice.
        measurement_api::load(unsafe { text_n(name, length) })
    }

    unsafe extern "C" fn set_attribute(name: *const c_char, length: usize, value: *const c_char, size: usize) -> c_int {
        // SAFETY: `Interface::wish` passes slices.
        unsafe { measurement_api::set(text_n(name, length), text_n(value, size)) }
    }
}
