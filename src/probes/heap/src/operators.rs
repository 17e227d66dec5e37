//! C++'s `new` and `delete`, which jemalloc and its like serve without calling `malloc` or `free`.
//!
//! If the process started without them, as Python does, `malloc` and `free` stand in, as they do in the C++ runtime.

use std::ffi::c_void;

use kymo_probe_support::{forward, next};

use crate::{Pointer, about_to_free, allocated, free, malloc, memalign};

/// Each has the size, and then an alignment, the tag of `nothrow`, or both.
macro_rules! new {
    ($($($name:ident)+: $parameters:tt => $stand_in:expr,)*) => {$($(new!($name $parameters $stand_in);)+)*};
    ($name:ident ($bytes:ident $(, $more:ident)*) $stand_in:expr) => {
        #[unsafe(no_mangle)]
        #[allow(non_snake_case)]
        unsafe extern "C-unwind" fn $name($bytes: usize $(, $more: usize)*) -> Pointer {
            type Next = Option<unsafe extern "C-unwind" fn(usize $(, $more: usize)*) -> Pointer>;
            // SAFETY: this is the operator's type, and the caller's promises are passed on.
            unsafe {
                let block = forward!($name($bytes: usize $(, $more: usize)*) -> Pointer, match $stand_in {
                    // Only the runtime's own can call the handler and throw.
                    block if block.is_null() => std::mem::transmute::<*mut c_void, Next>(next!($name).address_anywhere())
                        .map_or(block, |next| next($bytes $(, $more)*)),
                    block => block,
                });
                allocated(block, $bytes)
            }
        }
    };
}

new! {
    _Znwm _Znam: (bytes) => malloc(bytes),
    _ZnwmRKSt9nothrow_t _ZnamRKSt9nothrow_t: (bytes, tag) => malloc(bytes),
    _ZnwmSt11align_val_t _ZnamSt11align_val_t: (bytes, alignment) => memalign(alignment, bytes),
    _ZnwmSt11align_val_tRKSt9nothrow_t _ZnamSt11align_val_tRKSt9nothrow_t: (bytes, alignment, tag) => memalign(alignment, bytes),
}

/// Each has the block, and then at most two of its size, its alignment and the tag.
macro_rules! delete {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        #[allow(non_snake_case)]
        unsafe extern "C-unwind" fn $name(block: Pointer, second: usize, third: usize) {
            about_to_free(block);
            // SAFETY: the caller's promises are passed on. Arguments that an operator lacks are in registers that it ignores.
            unsafe { forward!($name(block: Pointer, second: usize, third: usize) -> (), free(block)) }
        }
    )*};
}

delete! {
    _ZdlPv _ZdaPv _ZdlPvm _ZdaPvm _ZdlPvRKSt9nothrow_t _ZdaPvRKSt9nothrow_t
    _ZdlPvSt11align_val_t _ZdaPvSt11align_val_t _ZdlPvmSt11align_val_t _ZdaPvmSt11align_val_t
    _ZdlPvSt11align_val_tRKSt9nothrow_t _ZdaPvSt11align_val_tRKSt9nothrow_t
}
