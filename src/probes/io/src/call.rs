//! One call, from its begin to its end.

use std::ffi::c_int;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use kymo_format::event::kind;
use kymo_probe_support::keeping_errno;
use kymo_probe_support::recorder::{self, Text};

use crate::paths::{self, Path};

unsafe extern "C" {
    fn kymo_probe_intern_io(call: Text, path: Path) -> u32;
}

/// Before that, the caller may be an allocator that is starting up and holds its lock.
static IS_READY: AtomicBool = AtomicBool::new(false);

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn on_load() {
        IS_READY.store(true, Relaxed);
    }
    on_load
};

pub fn may_record() -> bool {
    IS_READY.load(Relaxed) && recorder::may_record()
}

/// What a call did. A count of bytes may be negative, for a failure.
pub enum Effect {
    Nothing,
    Read(isize),
    Wrote(isize),
    Opened(c_int),
}

#[derive(Clone, Copy, Default)]
pub struct Call {
    path: Option<Path>,
    /// 0 if it is not recorded.
    name: u32,
}

impl Call {
    /// `path` gives `None` for what is no file, such as a stream in memory.
    #[inline(always)]
    pub fn begin(call: &'static str, path: impl FnOnce() -> Option<Path>) -> Self {
        let Some(path) = may_record().then(|| keeping_errno(path)).flatten() else { return Self::default() };
        // SAFETY: the pointer comes with its length, and is text.
        let name = unsafe { kymo_probe_intern_io(call.into(), path) };
        Self { path: Some(path), name: recorder::begin_region(name) }
    }

    pub fn is_recorded(self) -> bool {
        self.name != 0
    }

    #[inline(always)]
    pub fn end(self, effect: impl FnOnce() -> Effect) {
        if self.path.is_none() {
            return;
        }
        let moved = match keeping_errno(effect) {
            Effect::Wrote(bytes @ 1..) => Some([bytes as u64, 0]),
            Effect::Read(bytes @ 1..) => Some([0, bytes as u64]),
            Effect::Opened(descriptor) => {
                paths::assign(descriptor, self.path);
                None
            }
            _ => None,
        };
        if self.is_recorded() {
            moved.inspect(|fields| recorder::detail(kind::MOVED, fields));
            recorder::end(self.name);
        }
    }
}

/// The value by which a call of this type fails.
pub trait Failure {
    const FAILURE: Self;
}

macro_rules! failures {
    ($($type:ty = $value:expr),*) => {$(impl Failure for $type { const FAILURE: Self = $value; })*};
}

failures!(() = (), c_int = -1, isize = -1, i64 = -1, usize = 0);

impl<T> Failure for *mut T {
    const FAILURE: Self = std::ptr::null_mut();
}

/// Each row is `CALL [SYMBOL...] (PARAMETERS) -> RESULT, PATH, |result| EFFECT;`. All its symbols count as that call.
macro_rules! calls {
    ($($call:ident [$($symbol:ident)+] $parameters:tt -> $result:ty, $path:expr, $effect:expr;)*) => {
        $($(calls!(@ $call $symbol $parameters $result, $path, $effect);)+)*
    };
    (@ $call:ident $symbol:ident ($($parameter:ident: $type:ty),*) $result:ty, $path:expr, $effect:expr) => {
        #[unsafe(no_mangle)]
        pub unsafe extern "C-unwind" fn $symbol($($parameter: $type),*) -> $result {
            // SAFETY: the caller's promises are passed on, and they cover all that is read of the arguments here.
            unsafe {
                let call = crate::call::Call::begin(stringify!($call), || $path);
                let result = kymo_probe_support::forward!(
                    $symbol($($parameter: $type),*) -> $result,
                    kymo_probe_support::next::unsupported(crate::call::Failure::FAILURE)
                );
                call.end(|| crate::call::with(result, $effect));
                result
            }
        }
    };
}

/// Gives the closure in a row the type of its argument.
#[inline(always)]
pub fn with<T, U>(result: T, effect: impl FnOnce(T) -> U) -> U {
    effect(result)
}
