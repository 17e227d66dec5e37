//! The OTF2 library, loaded at run time. Its names and numbers are those of the headers of OTF2 3.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::{NonNull, null_mut};
use std::sync::OnceLock;

use libloading::Library;

use crate::labels::without_nul;

/// OTF2's own name for version 3 of its library, and Debian's.
const FILE_NAMES: [&str; 2] = ["libotf2.so.10", "libopen-trace-format2.so.10"];
pub const UNDEFINED: u32 = u32::MAX;
pub const DOUBLE: u8 = 10;
/// The least and the most that the library takes.
pub const CHUNK_BYTES: (u64, u64) = (256 << 10, 16 << 20);

pub type Result<T = ()> = std::result::Result<T, String>;
type Handle = *mut c_void;
type Text = *const c_char;

#[repr(C)]
struct FlushCallbacks(extern "C" fn(Handle, u8, u64, Handle, bool) -> u8, Option<extern "C" fn()>);

#[repr(C)]
struct MemoryCallbacks(
    unsafe extern "C" fn(Handle, u8, u64, *mut Handle, u64) -> Handle,
    unsafe extern "C" fn(Handle, u8, u64, *mut Handle, bool),
);

type ErrorCallback = extern "C" fn(Handle, Text, u64, Text, c_int, Text, Handle) -> c_int;

/// Declares the table of functions. Those in the last two groups take only numbers, so they get safe methods.
macro_rules! functions {
    (
        other { $($name:ident = $symbol:ident($($type:ty),*) -> $result:ty;)* }
        events { $($event:ident = $event_symbol:ident($($field:ident: $field_type:ty),*);)* }
        definitions { $($thing:ident = $thing_symbol:ident($($part:ident: $part_type:ty),*);)* }
    ) => {
        struct Functions {
            $($name: unsafe extern "C" fn($($type),*) -> $result,)*
            $($event: unsafe extern "C" fn(Handle, Handle, u64, $($field_type),*) -> c_int,)*
            $($thing: unsafe extern "C" fn(Handle, $($part_type),*) -> c_int,)*
        }

        impl Functions {
            fn of(library: &'static Library) -> std::result::Result<Self, libloading::Error> {
                // SAFETY: the types are those of the headers for this file name, and the library is never unloaded.
                unsafe {
                    Ok(Self {
                        $($name: *library.get(concat!("OTF2_", stringify!($symbol), "\0"))?,)*
                        $($event: *library.get(concat!("OTF2_EvtWriter_", stringify!($event_symbol), "\0"))?,)*
                        $($thing: *library.get(concat!("OTF2_GlobalDefWriter_Write", stringify!($thing_symbol), "\0"))?,)*
                    })
                }
            }
        }

        impl Events<'_> {
            $(#[inline(always)]
            pub fn $event(&mut self, time: u64, $($field: $field_type),*) -> Result {
                let (functions, time) = (self.archive.functions, self.count(time));
                // SAFETY: the writer is open, and the list of attributes may be null.
                functions.check(unsafe { (functions.$event)(self.handle, null_mut(), time, $($field),*) })
            })*
        }

        impl Definitions<'_> {
            $(#[allow(clippy::too_many_arguments)]
            pub fn $thing(&mut self, $($part: $part_type),*) -> Result {
                // SAFETY: the writer is open as long as its archive.
                self.functions.check(unsafe { (self.functions.$thing)(self.handle, $($part),*) })
            })*
        }
    };
}

functions! {
    other {
        on_error = Error_RegisterCallback(ErrorCallback, Handle) -> Handle;
        describe = Error_GetDescription(c_int) -> Text;
        open = Archive_Open(Text, Text, u8, u64, u64, u8, u8) -> Handle;
        close = Archive_Close(Handle) -> c_int;
        set_creator = Archive_SetCreator(Handle, Text) -> c_int;
        set_flushing = Archive_SetFlushCallbacks(Handle, &'static FlushCallbacks, Handle) -> c_int;
        set_memory = Archive_SetMemoryCallbacks(Handle, &'static MemoryCallbacks, Handle) -> c_int;
        set_serial = Archive_SetSerialCollectiveCallbacks(Handle) -> c_int;
        open_event_files = Archive_OpenEvtFiles(Handle) -> c_int;
        close_event_files = Archive_CloseEvtFiles(Handle) -> c_int;
        open_local_files = Archive_OpenDefFiles(Handle) -> c_int;
        close_local_files = Archive_CloseDefFiles(Handle) -> c_int;
        open_events = Archive_GetEvtWriter(Handle, u64) -> Handle;
        close_events = Archive_CloseEvtWriter(Handle, Handle) -> c_int;
        open_local = Archive_GetDefWriter(Handle, u64) -> Handle;
        close_local = Archive_CloseDefWriter(Handle, Handle) -> c_int;
        open_global = Archive_GetGlobalDefWriter(Handle) -> Handle;
        metric = EvtWriter_Metric(Handle, Handle, u64, u32, u8, *const u8, *const f64) -> c_int;
        string = GlobalDefWriter_WriteString(Handle, u32, Text) -> c_int;
        group = GlobalDefWriter_WriteGroup(Handle, u32, u32, u8, u8, u32, u32, *const u64) -> c_int;
        metric_class = GlobalDefWriter_WriteMetricClass(Handle, u32, u8, *const u32, u8, u8) -> c_int;
    }
    events {
        enter = Enter(region: u32);
        leave = Leave(region: u32);
        send = MpiSend(receiver: u32, communicator: u32, tag: u32, bytes: u64);
        receive = MpiRecv(sender: u32, communicator: u32, tag: u32, bytes: u64);
        post_receive = MpiIrecvRequest(request: u64);
        finish_receive = MpiIrecv(sender: u32, communicator: u32, tag: u32, bytes: u64, request: u64);
        begin_collective = MpiCollectiveBegin();
        end_collective = MpiCollectiveEnd(operation: u8, communicator: u32, root: u32, sent: u64, received: u64);
        switch = MeasurementOnOff(mode: u8);
        flush = BufferFlush(until: u64);
        number = ParameterUnsignedInt(parameter: u32, value: u64);
        text = ParameterString(parameter: u32, string: u32);
    }
    definitions {
        clock = ClockProperties(ticks_a_second: u64, start: u64, length: u64, wall_clock: u64);
        paradigm = Paradigm(paradigm: u8, name: u32, class: u8);
        node = SystemTreeNode(id: u32, name: u32, class: u32, parent: u32);
        process = LocationGroup(id: u32, name: u32, kind: u8, node: u32, creator: u32);
        location = Location(id: u64, name: u32, kind: u8, events: u64, process: u32);
        region = Region(
            id: u32, name: u32, canonical: u32, description: u32, role: u8, paradigm: u8, flags: u32,
            file: u32, first_line: u32, last_line: u32
        );
        communicator = Comm(id: u32, name: u32, group: u32, parent: u32, flags: u32);
        intercommunicator = InterComm(id: u32, name: u32, group: u32, remote: u32, common: u32, flags: u32);
        metric_member = MetricMember(
            id: u32, name: u32, description: u32, source: u8, mode: u8, kind: u8, base: u8, exponent: i64, unit: u32
        );
        parameter = Parameter(id: u32, name: u32, kind: u8);
    }
}

thread_local! {
    /// The library's first complaint. It names the cause, and some never reach the caller as a status.
    static FAULT: Cell<c_int> = const { Cell::new(0) };
}

/// Warnings are negative.
extern "C" fn note_fault(_: Handle, _: Text, _: u64, _: Text, code: c_int, _: Text, _: Handle) -> c_int {
    if FAULT.get() == 0 {
        FAULT.set(code.max(0));
    }
    code
}

extern "C" fn always_flush(_: Handle, _: u8, _: u64, _: Handle, _: bool) -> u8 {
    1
}

/// Refusing a second chunk makes the library flush the first. It would otherwise gather 128 MiB for each file.
unsafe extern "C" fn lend_chunk(_: Handle, _: u8, _: u64, lent: *mut Handle, bytes: u64) -> Handle {
    // SAFETY: the library passes a slot of the buffer's own, which is null at first.
    unsafe {
        if !(*lent).is_null() {
            return null_mut();
        }
        *lent = libc::malloc(bytes as usize);
        *lent
    }
}

unsafe extern "C" fn free_chunk(_: Handle, _: u8, _: u64, lent: *mut Handle, _: bool) {
    // SAFETY: the slot is null or has the chunk of `lend_chunk`, which the library has finished with.
    unsafe { libc::free(lent.replace(null_mut())) }
}

impl Functions {
    fn load() -> Result<&'static Self> {
        static LOADED: OnceLock<Result<Functions>> = OnceLock::new();
        let load = || {
            // SAFETY: OTF2 has no initialisers that depend on the program.
            let library = FILE_NAMES.iter().find_map(|&name| unsafe { Library::new(name) }.ok());
            let library = library.ok_or_else(|| format!("can't load {}", FILE_NAMES.join(" or ")))?;
            Self::of(Box::leak(Box::new(library))).map_err(|cause| format!("the OTF2 library does not fit: {cause}"))
        };
        LOADED.get_or_init(load).as_ref().map_err(Clone::clone)
    }

    #[inline(always)]
    fn check(&self, status: c_int) -> Result {
        if status == 0 && FAULT.get() == 0 { Ok(()) } else { Err(self.failure(status)) }
    }

    #[cold]
    fn failure(&self, status: c_int) -> String {
        let code = if FAULT.get() == 0 { status } else { FAULT.get() };
        // SAFETY: the library has a static text for every number.
        unsafe { CStr::from_ptr((self.describe)(code)) }.to_string_lossy().into_owned()
    }

    fn opened(&self, handle: Handle) -> Result<Handle> {
        NonNull::new(handle).map(NonNull::as_ptr).ok_or_else(|| self.failure(1))
    }
}

pub fn find_library() -> Result {
    Functions::load().map(drop)
}

/// One that is dropped unfinished is not closed, since the library would go on writing after a failure.
pub struct Archive {
    functions: &'static Functions,
    handle: Handle,
}

impl Archive {
    /// Each definition must fit into `definition_bytes`.
    pub fn create(directory: &Path, name: &Path, definition_bytes: u64) -> Result<Self> {
        const WRITE: u8 = 0;
        const POSIX: u8 = 1;
        const UNCOMPRESSED: u8 = 1;
        let functions = Functions::load()?;
        let text = |path: &Path| CString::new(path.as_os_str().as_bytes()).map_err(|cause| cause.to_string());
        let (directory, name) = (text(directory)?, text(name)?);
        let (directory, name) = (directory.as_ptr(), name.as_ptr());
        let creator = concat!("kymo ", env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast();
        // SAFETY: the texts end in a NUL and are copied, the callbacks are static, and the archive is checked first.
        unsafe {
            (functions.on_error)(note_fault, null_mut());
            let handle = (functions.open)(directory, name, WRITE, CHUNK_BYTES.0, definition_bytes, POSIX, UNCOMPRESSED);
            let handle = functions.opened(handle)?;
            functions.check((functions.set_flushing)(handle, &FlushCallbacks(always_flush, None), null_mut()))?;
            functions.check((functions.set_memory)(handle, &MemoryCallbacks(lend_chunk, free_chunk), null_mut()))?;
            functions.check((functions.set_serial)(handle))?;
            functions.check((functions.set_creator)(handle, creator))?;
            functions.check((functions.open_event_files)(handle))?;
            functions.check((functions.open_local_files)(handle))?;
            Ok(Self { functions, handle })
        }
    }

    /// At most once for each location.
    pub fn events(&self, location: u64) -> Result<Events<'_>> {
        // SAFETY: the archive is open.
        let handle = self.functions.opened(unsafe { (self.functions.open_events)(self.handle, location) })?;
        Ok(Events { archive: self, handle, location, written: 0, latest: 0 })
    }

    pub fn finish(self, define: impl FnOnce(&mut Definitions<'_>) -> Result) -> Result {
        let Self { functions, handle } = self;
        // SAFETY: the archive is open until the last call, and no writer can still borrow it.
        unsafe {
            functions.check((functions.close_event_files)(handle))?;
            functions.check((functions.close_local_files)(handle))?;
            define(&mut Definitions { functions, handle: functions.opened((functions.open_global)(handle))? })?;
            functions.check((functions.close)(handle))
        }
    }
}

/// The writer of one location.
pub struct Events<'a> {
    archive: &'a Archive,
    handle: Handle,
    location: u64,
    written: u64,
    latest: u64,
}

impl Events<'_> {
    /// The format's times never go back, so an event that is dated earlier comes with the one before it.
    #[inline(always)]
    fn count(&mut self, time: u64) -> u64 {
        self.written += 1;
        self.latest = self.latest.max(time);
        self.latest
    }

    pub fn metric(&mut self, time: u64, metric: u32, value: f64) -> Result {
        let (functions, time) = (self.archive.functions, self.count(time));
        // SAFETY: the writer is open, and both arrays have one element. A value is a union of eight bytes.
        functions.check(unsafe { (functions.metric)(self.handle, null_mut(), time, metric, 1, &DOUBLE, &value) })
    }

    /// Gives the location and its number of events.
    pub fn close(self) -> Result<(u64, u64)> {
        let Archive { functions, handle: archive } = *self.archive;
        // SAFETY: the archive is open, and each writer is closed once and not used again.
        unsafe {
            functions.check((functions.close_events)(archive, self.handle))?;
            // Readers expect a file of local definitions, even an empty one.
            let local = functions.opened((functions.open_local)(archive, self.location))?;
            functions.check((functions.close_local)(archive, local))?;
        }
        Ok((self.location, self.written))
    }
}

pub struct Definitions<'a> {
    functions: &'a Functions,
    handle: Handle,
}

impl Definitions<'_> {
    pub fn string(&mut self, id: u32, text: &str) -> Result {
        let text = without_nul(text) + "\0";
        // SAFETY: the writer is open, and the text ends in a NUL.
        self.functions.check(unsafe { (self.functions.string)(self.handle, id, text.as_ptr().cast()) })
    }

    pub fn group(&mut self, id: u32, name: u32, kind: u8, paradigm: u8, members: &[u64]) -> Result {
        let (count, members) = (members.len() as u32, members.as_ptr());
        // SAFETY: the writer is open, and the count is at most that of the slice.
        self.functions
            .check(unsafe { (self.functions.group)(self.handle, id, name, kind, paradigm, 0, count, members) })
    }

    /// Of the one member that has the same id.
    pub fn metric_class(&mut self, id: u32, occurrence: u8, recorder: u8) -> Result {
        // SAFETY: the writer is open, and the array has one element.
        self.functions.check(unsafe { (self.functions.metric_class)(self.handle, id, 1, &id, occurrence, recorder) })
    }
}
