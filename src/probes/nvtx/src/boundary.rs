//! The functions that NVTX calls, and its way of asking for them.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr::{null, null_mut};
use std::slice::from_raw_parts;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32};

use kymo_probe_support::keeping_errno;
use kymo_probe_support::recorder::{self, NO_NAME};

use crate::events::{self, Annotation, Domain, Known, Payload};
use crate::spans;

/// What a push or a pop returns without a tool, and so with this one.
const NO_DEPTH: c_int = -2;

type Handle = Option<&'static Domain>;

/// A way to pass a text.
trait Text: Copy {
    /// # Safety
    /// It is null, or ends with a zero.
    unsafe fn with<T>(self, take: impl FnOnce(&[u8]) -> T) -> T;

    /// # Safety
    /// As for [`with`](Self::with).
    unsafe fn name(self, domain: Handle) -> u32 {
        // SAFETY: as the caller promises.
        unsafe { self.with(|text| events::known(domain, text).name) }
    }
}

type Narrow = *const c_char;
type Wide = *const [u8; 4];

impl Text for Narrow {
    #[inline(always)]
    unsafe fn with<T>(self, take: impl FnOnce(&[u8]) -> T) -> T {
        // SAFETY: as the caller promises.
        take(if self.is_null() { &[] } else { unsafe { CStr::from_ptr(self) }.to_bytes() })
    }

    /// Most texts are constants, and comparing one with the last at its address is quicker than looking it up.
    #[inline(always)]
    unsafe fn name(self, domain: Handle) -> u32 {
        static RECENT: [AtomicPtr<Known>; 1024] = [const { AtomicPtr::new(null_mut()) }; _];
        let place = &RECENT[self.addr() % RECENT.len()];
        // SAFETY: as the caller promises. What is known is never freed.
        unsafe {
            match place.load(Acquire).as_ref().filter(|known| known.is_in(domain) && !self.is_null()) {
                Some(known) if libc::strcmp(known.message.as_ptr(), self) == 0 => known.name,
                _ => {
                    let known = self.with(|text| events::known(domain, text));
                    place.store(std::ptr::from_ref(known).cast_mut(), Release);
                    known.name
                }
            }
        }
    }
}

impl Text for Wide {
    unsafe fn with<T>(self, take: impl FnOnce(&[u8]) -> T) -> T {
        // SAFETY: as the caller promises.
        let code = |index| (!self.is_null()).then(|| u32::from_ne_bytes(unsafe { *self.add(index) }));
        let codes = (0..).map_while(|index| code(index).filter(|&code| code != 0));
        let letters = codes.map(|code| char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER));
        keeping_errno(|| take(String::from_iter(letters).as_bytes()))
    }
}

/// `nvtxEventAttributes_t`.
#[repr(C)]
struct Attributes {
    _version: u16,
    size: u16,
    _category_and_colour: [u32; 3],
    payload_type: i32,
    payload: u64,
    message_type: i32,
    message: *const c_void,
}

/// A way to pass an annotation.
trait Argument: Copy {
    /// # Safety
    /// It is as NVTX's header demands.
    unsafe fn annotation(self, domain: Handle) -> Annotation;
}

impl<T: Text> Argument for T {
    #[inline(always)]
    unsafe fn annotation(self, domain: Handle) -> Annotation {
        // SAFETY: as the caller promises.
        Annotation { name: unsafe { self.name(domain) }, payload: None }
    }
}

type Extended = *const Attributes;

impl Argument for Extended {
    #[inline(always)]
    unsafe fn annotation(self, domain: Handle) -> Annotation {
        // SAFETY: as the caller promises. The size is read alone, since an older structure may be shorter.
        unsafe {
            if self.is_null() || usize::from((*self).size) < size_of::<Attributes>() {
                return Annotation { name: NO_NAME, payload: None };
            }
            let Attributes { payload_type, payload: bits, message_type, message, .. } = *self;
            let name = match message_type {
                1 => (message as Narrow).annotation(domain).name,
                2 => (message as Wide).annotation(domain).name,
                3 => message.addr() as u32 >> 1,
                _ => events::known(domain, &[]).name,
            };
            let payload = match payload_type {
                1 if bits > i64::MAX as u64 => Some(Payload::Float(bits as f64)),
                1 | 2 => Some(Payload::Integer(bits as i64)),
                3 => Some(Payload::Float(f64::from_bits(bits))),
                4 => Some(Payload::Integer((bits as u32).into())),
                5 => Some(Payload::Integer((bits as i32).into())),
                6 => Some(Payload::Float(f32::from_bits(bits as u32).into())),
                _ => None,
            };
            Annotation { name, payload }
        }
    }
}

/// Defines a function for a domain, and its twin for the default one.
macro_rules! annotations {
    ($($plain:ident $in_domain:ident -> $result:ty = $record:expr;)*) => {$(
        unsafe extern "C" fn $in_domain<A: Argument>(domain: Handle, argument: A) -> $result {
            // SAFETY: NVTX passes the program's arguments on, and a handle is one that `create_domain` has given.
            $record(domain, unsafe { argument.annotation(domain) })
        }

        unsafe extern "C" fn $plain<A: Argument>(argument: A) -> $result {
            // SAFETY: as above.
            $record(None, unsafe { argument.annotation(None) })
        }
    )*};
}

annotations! {
    mark mark_in -> () = |_: Handle, annotation| events::mark(annotation);
    start start_in -> u64 = |_: Handle, annotation| spans::start(annotation);
    push push_in -> c_int = |domain, annotation| {
        events::push(domain, annotation);
        NO_DEPTH
    };
}

extern "C" fn end(id: u64) {
    spans::end(id);
}

extern "C" fn end_in(_: Handle, id: u64) {
    spans::end(id);
}

extern "C" fn pop() -> c_int {
    pop_in(None)
}

extern "C" fn pop_in(domain: Handle) -> c_int {
    events::pop(domain);
    NO_DEPTH
}

/// The handle holds the name, and is never null.
unsafe extern "C" fn register<T: Text>(domain: Handle, text: T) -> usize {
    // SAFETY: NVTX passes the program's text on.
    (unsafe { text.annotation(domain) }.name as usize) << 1 | 1
}

unsafe extern "C" fn create_domain<T: Text>(text: T) -> &'static Domain {
    // SAFETY: as for `register`.
    unsafe { text.with(events::domain) }
}

unsafe extern "C" fn name_thread<T: Text>(id: u32, text: T) {
    // SAFETY: as for `register`, and `pthread_self` only reads this thread's own pointer.
    unsafe {
        // Programs pass that too, though NVTX asks for the kernel's id.
        let tid = Some(id).filter(|&id| id != libc::pthread_self() as u32);
        text.with(|text| events::name_thread(tid, text));
    }
}

macro_rules! table {
    ($($function:expr),*) => { [$($function as *const ()),*] };
}

#[repr(C)]
struct Callbacks {
    size: usize,
    table_of: unsafe extern "C" fn(module: c_int, table: &mut *const *mut *const (), count: &mut c_uint) -> c_int,
}

/// The process that has loaded the probe. A forked child has copies of its ranges.
static PID: AtomicU32 = AtomicU32::new(0);

#[used]
#[unsafe(link_section = ".fini_array")]
static ON_EXIT: extern "C" fn() = {
    extern "C" fn on_exit() {
        if PID.load(Relaxed) == std::process::id() {
            spans::end_all();
        }
    }
    on_exit
};

/// Each library with annotations has a copy of NVTX, and calls this.
///
/// # Safety
/// The argument is NVTX's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn InitializeInjectionNvtx2(export_table: unsafe extern "C" fn(u32) -> *const c_void) -> c_int {
    // By NVTX's numbers for them, from 1. It makes those that are left out do nothing.
    const NONE: *const () = null();
    let core = table![
        mark::<Extended>,
        mark::<Narrow>,
        mark::<Wide>,
        start::<Extended>,
        start::<Narrow>,
        start::<Wide>,
        end,
        push::<Extended>,
        push::<Narrow>,
        push::<Wide>,
        pop,
        NONE,
        NONE,
        name_thread::<Narrow>,
        name_thread::<Wide>
    ];
    let of_domains = table![
        mark_in::<Extended>,
        start_in::<Extended>,
        end_in,
        push_in::<Extended>,
        pop_in,
        NONE,
        NONE,
        NONE,
        NONE,
        register::<Narrow>,
        register::<Wide>,
        create_domain::<Narrow>,
        create_domain::<Wide>
    ];
    // Or a first range would be recorded even before the time window.
    recorder::is_paused();
    PID.store(std::process::id(), Relaxed);
    // SAFETY: the first table is that of callbacks. A module's has `count` places, each null or that of a pointer to a
    // function of the type that is put there.
    unsafe {
        let Some(callbacks) = export_table(1).cast::<Callbacks>().as_ref() else { return 0 };
        for (module, functions) in [(1, &core[..]), (5, &of_domains)] {
            let (mut table, mut count) = (null(), 0);
            if callbacks.size >= size_of::<Callbacks>() && (callbacks.table_of)(module, &mut table, &mut count) != 0 {
                let pairs = from_raw_parts(table, count as usize).iter().skip(1).zip(functions);
                pairs.filter(|(place, own)| !place.is_null() && !own.is_null()).for_each(|(place, own)| **place = *own);
            }
        }
    }
    1
}
