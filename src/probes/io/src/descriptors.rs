//! The calls that are not recorded, but change what descriptors stand for.
//!
//! Those that make one are here because the number may last have been closed inside the C library, unseen.

use std::ffi::{c_int, c_uint, c_void};

use kymo_probe_support::next::unsupported;
use kymo_probe_support::{forward, keeping_errno};

use crate::call::{Failure, may_record, with};
use crate::paths::{assign, forget, of};
use crate::stdio::descriptor;

type Any = *mut c_void;

macro_rules! changes {
    ($([$($symbol:ident)+] $parameters:tt -> $result:ty, $change:expr;)*) => {
        $($(changes!(@ $symbol $parameters $result, $change);)+)*
    };
    (@ $symbol:ident ($($parameter:ident: $type:ty),*) $result:ty, $change:expr) => {
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $symbol($($parameter: $type),*) -> $result {
            // SAFETY: the caller's promises are passed on, and results are read only after a success.
            unsafe {
                let result = forward!($symbol($($parameter: $type),*) -> $result, unsupported(Failure::FAILURE));
                if result != <$result>::FAILURE && may_record() {
                    keeping_errno(|| with(result, $change));
                }
                result
            }
        }
    };
}

/// Unlike the others it has no result.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn closefrom(first: c_int) {
    // SAFETY: this is its type.
    unsafe { forward!(closefrom(first: c_int) -> (), ()) };
    if may_record() {
        keeping_errno(|| forget(first.max(0) as usize..=usize::MAX));
    }
}

fn renew(descriptor: c_int) {
    assign(descriptor, None);
}

changes! {
    [dup] (old: c_int) -> c_int, |new| assign(new, of(old));
    [dup2] (old: c_int, wanted: c_int) -> c_int, |new| assign(new, of(old));
    [dup3] (old: c_int, wanted: c_int, flags: c_int) -> c_int, |new| assign(new, of(old));
    [close_range] (first: c_uint, last: c_uint, flags: c_int) -> c_int, |_| forget(first as usize..=last as usize);
    [daemon] (stays: c_int, keeps_streams: c_int) -> c_int, |_| forget(0..=2);
    [mkstemp mkstemp64] (name: Any) -> c_int, renew;
    [mkostemp mkostemp64 mkstemps mkstemps64 memfd_create] (name: Any, more: c_int) -> c_int, renew;
    [mkostemps mkostemps64 shm_open] (name: Any, second: c_int, third: c_int) -> c_int, renew;
    [socket] (domain: c_int, kind: c_int, protocol: c_int) -> c_int, renew;
    [accept] (socket: c_int, address: Any, length: Any) -> c_int, renew;
    [accept4] (socket: c_int, address: Any, length: Any, flags: c_int) -> c_int, renew;
    [pipe] (ends: *mut [c_int; 2]) -> c_int, |_| (*ends).into_iter().for_each(renew);
    [pipe2] (ends: *mut [c_int; 2], flags: c_int) -> c_int, |_| (*ends).into_iter().for_each(renew);
    [socketpair] (domain: c_int, kind: c_int, protocol: c_int, ends: *mut [c_int; 2]) -> c_int, |_| (*ends).into_iter().for_each(renew);
    [tmpfile tmpfile64] () -> *mut libc::FILE, |stream| renew(descriptor(stream));
    [popen setmntent] (name: Any, mode: Any) -> *mut libc::FILE, |stream| renew(descriptor(stream));
}
