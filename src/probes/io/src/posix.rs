//! The calls on descriptors and names.
//!
//! The mode of `open` is variadic. It is passed on whatever the flags are, as it comes in a register either way.

use std::ffi::{c_char, c_int, c_uint, c_void};

use kymo_probe_support::forward;
use kymo_probe_support::next::unsupported;

use crate::call::Call;
use crate::call::Effect::{self, Nothing, Opened, Read, Wrote};
use crate::paths::{self, at, closing, named, of};

type Name = *const c_char;
type Data = *mut c_void;

/// A file without a name is not the directory that it was made in. The kernel gives it a name of its own.
fn opened(file: c_int, flags: c_int) -> Effect {
    if flags & libc::O_TMPFILE != libc::O_TMPFILE {
        return Opened(file);
    }
    paths::assign(file, None);
    Nothing
}

calls! {
    open [open open64] (name: Name, flags: c_int, mode: c_uint) -> c_int, named(name), |file| opened(file, flags);
    open [__open_2 __open64_2] (name: Name, flags: c_int) -> c_int, named(name), |file| opened(file, flags);
    open [openat openat64] (from: c_int, name: Name, flags: c_int, mode: c_uint) -> c_int, at(from, name), |file| opened(file, flags);
    open [__openat_2 __openat64_2] (from: c_int, name: Name, flags: c_int) -> c_int, at(from, name), |file| opened(file, flags);
    open [creat creat64] (name: Name, mode: c_uint) -> c_int, named(name), Opened;
    close [close] (file: c_int) -> c_int, closing(file), |_| Nothing;

    read [read] (file: c_int, data: Data, bytes: usize) -> isize, of(file), Read;
    read [__read_chk] (file: c_int, data: Data, bytes: usize, room: usize) -> isize, of(file), Read;
    pread [pread pread64] (file: c_int, data: Data, bytes: usize, offset: i64) -> isize, of(file), Read;
    pread [__pread_chk __pread64_chk] (file: c_int, data: Data, bytes: usize, offset: i64, room: usize) -> isize, of(file), Read;
    readv [readv] (file: c_int, parts: Data, count: c_int) -> isize, of(file), Read;
    preadv [preadv preadv64] (file: c_int, parts: Data, count: c_int, offset: i64) -> isize, of(file), Read;
    preadv [preadv2 preadv64v2] (file: c_int, parts: Data, count: c_int, offset: i64, flags: c_int) -> isize, of(file), Read;
    write [write] (file: c_int, data: Data, bytes: usize) -> isize, of(file), Wrote;
    pwrite [pwrite pwrite64] (file: c_int, data: Data, bytes: usize, offset: i64) -> isize, of(file), Wrote;
    writev [writev] (file: c_int, parts: Data, count: c_int) -> isize, of(file), Wrote;
    pwritev [pwritev pwritev64] (file: c_int, parts: Data, count: c_int, offset: i64) -> isize, of(file), Wrote;
    pwritev [pwritev2 pwritev64v2] (file: c_int, parts: Data, count: c_int, offset: i64, flags: c_int) -> isize, of(file), Wrote;

    lseek [lseek lseek64] (file: c_int, offset: i64, whence: c_int) -> i64, of(file), |_| Nothing;
    fsync [fsync] (file: c_int) -> c_int, of(file), |_| Nothing;
    fdatasync [fdatasync] (file: c_int) -> c_int, of(file), |_| Nothing;
    ftruncate [ftruncate ftruncate64] (file: c_int, length: i64) -> c_int, of(file), |_| Nothing;
    truncate [truncate truncate64] (name: Name, length: i64) -> c_int, named(name), |_| Nothing;
    fallocate [fallocate fallocate64] (file: c_int, mode: c_int, offset: i64, length: i64) -> c_int, of(file), |_| Nothing;
    fallocate [posix_fallocate posix_fallocate64] (file: c_int, offset: i64, length: i64) -> c_int, of(file), |_| Nothing;

    stat [stat stat64 lstat lstat64] (name: Name, status: Data) -> c_int, named(name), |_| Nothing;
    stat [__xstat __xstat64 __lxstat __lxstat64] (version: c_int, name: Name, status: Data) -> c_int, named(name), |_| Nothing;
    stat [fstatat fstatat64] (from: c_int, name: Name, status: Data, flags: c_int) -> c_int, at(from, name), |_| Nothing;
    stat [__fxstatat __fxstatat64] (version: c_int, from: c_int, name: Name, status: Data, flags: c_int) -> c_int, at(from, name), |_| Nothing;
    stat [statx] (from: c_int, name: Name, flags: c_int, mask: c_uint, status: Data) -> c_int, at(from, name), |_| Nothing;
    fstat [fstat fstat64] (file: c_int, status: Data) -> c_int, of(file), |_| Nothing;
    fstat [__fxstat __fxstat64] (version: c_int, file: c_int, status: Data) -> c_int, of(file), |_| Nothing;
    access [access] (name: Name, mode: c_int) -> c_int, named(name), |_| Nothing;
    access [faccessat] (from: c_int, name: Name, mode: c_int, flags: c_int) -> c_int, at(from, name), |_| Nothing;
    unlink [unlink remove] (name: Name) -> c_int, named(name), |_| Nothing;
    unlink [unlinkat] (from: c_int, name: Name, flags: c_int) -> c_int, at(from, name), |_| Nothing;
    rename [rename] (name: Name, new: Name) -> c_int, named(name), |_| Nothing;
    rename [renameat] (from: c_int, name: Name, to: c_int, new: Name) -> c_int, at(from, name), |_| Nothing;
    rename [renameat2] (from: c_int, name: Name, to: c_int, new: Name, flags: c_uint) -> c_int, at(from, name), |_| Nothing;
    mkdir [mkdir] (name: Name, mode: c_uint) -> c_int, named(name), |_| Nothing;
    mkdir [mkdirat] (from: c_int, name: Name, mode: c_uint) -> c_int, at(from, name), |_| Nothing;
    rmdir [rmdir] (name: Name) -> c_int, named(name), |_| Nothing;
    closedir [closedir] (directory: *mut libc::DIR) -> c_int, directory.as_mut().and_then(|open| closing(libc::dirfd(open))), |_| Nothing;
}

/// A copy in the kernel is a call on the file that it writes, with one on the file that it reads inside it.
macro_rules! copies {
    ($($call:ident: $symbol:ident($($parameter:ident: $type:ty),*), $from:ident to $to:ident;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $symbol($($parameter: $type),*) -> isize {
            let [writing, reading] = [$to, $from].map(|file| Call::begin(stringify!($call), || of(file)));
            // SAFETY: the caller's promises are passed on.
            let bytes = unsafe { forward!($symbol($($parameter: $type),*) -> isize, unsupported(-1)) };
            reading.end(|| Read(bytes));
            writing.end(|| Wrote(bytes));
            bytes
        }
    )*};
}

copies! {
    sendfile: sendfile(to: c_int, from: c_int, offset: Data, bytes: usize), from to to;
    sendfile: sendfile64(to: c_int, from: c_int, offset: Data, bytes: usize), from to to;
    copy_file_range: copy_file_range(from: c_int, start: Data, to: c_int, place: Data, bytes: usize, flags: c_uint), from to to;
}
