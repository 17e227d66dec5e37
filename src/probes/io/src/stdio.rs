//! The calls on streams. The C library fills and empties their buffers without passing through the other wrappers.

use std::ffi::{c_char, c_int, c_long, c_void};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use kymo_probe_support::next::unsupported;
use kymo_probe_support::{forward, keeping_errno};

use crate::call::Call;
use crate::call::Effect::{self, Nothing, Opened, Read, Wrote};
use crate::paths::{self, Path, closing, named};

type Stream = *mut libc::FILE;
type Text = *const c_char;
type Data = *mut c_void;
/// A `va_list`, which is passed by its address.
type List = *mut c_void;

unsafe extern "C" {
    static stdin: Stream;
    static stdout: Stream;
    fn fileno_unlocked(stream: Stream) -> c_int;
}

/// -1 for a stream in memory.
pub unsafe fn descriptor(stream: Stream) -> c_int {
    // SAFETY: the stream is null, or one that the program is about to use.
    if stream.is_null() { -1 } else { unsafe { fileno_unlocked(stream) } }
}

unsafe fn of(stream: Stream) -> Option<Path> {
    // SAFETY: as for `descriptor`.
    paths::of(unsafe { descriptor(stream) })
}

unsafe fn length(text: Text) -> isize {
    // SAFETY: the text is null, or one that the C library has just read or written.
    if text.is_null() { 0 } else { unsafe { libc::strlen(text) as isize } }
}

fn one_unless_end(letter: c_int) -> isize {
    (letter != libc::EOF).into()
}

/// The stream that was last given a letter back. `std::cin` looks at every letter in that way before it takes it.
static GIVEN_BACK: AtomicPtr<libc::FILE> = AtomicPtr::new(std::ptr::null_mut());

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn ungetc(letter: c_int, stream: Stream) -> c_int {
    if letter != libc::EOF {
        GIVEN_BACK.store(stream, Relaxed);
    }
    // SAFETY: the caller's promises are passed on.
    unsafe { forward!(ungetc(letter: c_int, stream: Stream) -> c_int, unsupported(libc::EOF)) }
}

/// Without a letter that has been counted before.
fn taken(stream: Stream, bytes: isize) -> Effect {
    let is_again = GIVEN_BACK.load(Relaxed) == stream && GIVEN_BACK.swap(std::ptr::null_mut(), Relaxed) == stream;
    Read(bytes - isize::from(is_again))
}

fn printed(bytes: c_int) -> Effect {
    Wrote(bytes as isize)
}

calls! {
    fopen [fopen fopen64] (name: Text, mode: Text) -> Stream, named(name), |new| Opened(descriptor(new));
    freopen [freopen freopen64] (name: Text, mode: Text, stream: Stream) -> Stream,
        { let old = closing(descriptor(stream)); named(name).or(old) }, |new| Opened(descriptor(new));
    fclose [fclose] (stream: Stream) -> c_int, closing(descriptor(stream)), |_| Nothing;
    pclose [pclose] (stream: Stream) -> c_int, closing(descriptor(stream)), |_| Nothing;
    fflush [fflush fflush_unlocked] (stream: Stream) -> c_int, of(stream), |_| Nothing;
    fseek [fseek fseeko fseeko64] (stream: Stream, offset: c_long, whence: c_int) -> c_int, of(stream), |_| Nothing;
    fseek [rewind] (stream: Stream) -> (), of(stream), |()| Nothing;

    fread [fread fread_unlocked] (data: Data, size: usize, count: usize, stream: Stream) -> usize,
        of(stream), |items| taken(stream, (items * size) as isize);
    fread [__fread_chk __fread_unlocked_chk] (data: Data, room: usize, size: usize, count: usize, stream: Stream) -> usize,
        of(stream), |items| taken(stream, (items * size) as isize);
    fgets [fgets fgets_unlocked] (line: Data, most: c_int, stream: Stream) -> *mut c_char, of(stream), |line| taken(stream, length(line));
    fgets [__fgets_chk __fgets_unlocked_chk] (line: Data, room: usize, most: c_int, stream: Stream) -> *mut c_char,
        of(stream), |line| taken(stream, length(line));
    getline [getline] (line: Data, room: Data, stream: Stream) -> isize, of(stream), |bytes| taken(stream, bytes);
    getline [getdelim __getdelim] (line: Data, room: Data, end: c_int, stream: Stream) -> isize, of(stream), |bytes| taken(stream, bytes);
    fgetc [fgetc getc _IO_getc fgetc_unlocked getc_unlocked] (stream: Stream) -> c_int,
        of(stream), |letter| taken(stream, one_unless_end(letter));
    fgetc [getchar getchar_unlocked] () -> c_int, of(stdin), |letter| taken(stdin, one_unless_end(letter));

    fwrite [fwrite fwrite_unlocked] (data: Data, size: usize, count: usize, stream: Stream) -> usize,
        of(stream), |items| Wrote((items * size) as isize);
    fputs [fputs fputs_unlocked] (text: Text, stream: Stream) -> c_int, of(stream), |end| Wrote(one_unless_end(end) * length(text));
    fputs [puts] (text: Text) -> c_int, of(stdout), |end| Wrote(one_unless_end(end) * (length(text) + 1));
    fputc [fputc putc _IO_putc fputc_unlocked putc_unlocked] (letter: c_int, stream: Stream) -> c_int,
        of(stream), |letter| Wrote(one_unless_end(letter));
    fputc [putchar putchar_unlocked] (letter: c_int) -> c_int, of(stdout), |letter| Wrote(one_unless_end(letter));
    fprintf [vfprintf] (stream: Stream, format: Text, list: List) -> c_int, of(stream), printed;
    fprintf [__vfprintf_chk] (stream: Stream, level: c_int, format: Text, list: List) -> c_int, of(stream), printed;
    fprintf [vprintf] (format: Text, list: List) -> c_int, of(stdout), printed;
    fprintf [__vprintf_chk] (level: c_int, format: Text, list: List) -> c_int, of(stdout), printed;
    dprintf [vdprintf] (file: c_int, format: Text, list: List) -> c_int, paths::of(file), printed;
    dprintf [__vdprintf_chk] (file: c_int, level: c_int, format: Text, list: List) -> c_int, paths::of(file), printed;
}

/// A scan tells no count of bytes, so the stream's position does. That of a pipe is not known.
macro_rules! scans {
    ($($symbol:ident($($parameter:ident: $type:ty),*) from $stream:ident;)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C-unwind" fn $symbol($($parameter: $type),*) -> c_int {
            // SAFETY: the caller's promises are passed on.
            unsafe {
                let call = Call::begin("fscanf", || of($stream));
                let position = || keeping_errno(|| if call.is_recorded() { libc::ftello($stream) as isize } else { 0 });
                let before = position();
                let items = forward!($symbol($($parameter: $type),*) -> c_int, unsupported(-1));
                call.end(|| taken($stream, position() - before));
                items
            }
        }
    )*};
}

scans! {
    vfscanf(stream: Stream, format: Text, list: List) from stream;
    __isoc99_vfscanf(stream: Stream, format: Text, list: List) from stream;
    __isoc23_vfscanf(stream: Stream, format: Text, list: List) from stream;
    vscanf(format: Text, list: List) from stdin;
    __isoc99_vscanf(format: Text, list: List) from stdin;
    __isoc23_vscanf(format: Text, list: List) from stdin;
}
