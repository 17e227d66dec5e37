//! What every wrapper does: find the real function, and hand the outermost call on a thread to its handler.

use std::cell::Cell;
use std::ffi::{CStr, c_int};
use std::hint::black_box;
use std::io::Write;
use std::mem::MaybeUninit;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use once_cell::race::OnceBox;

use super::library::Library;
use super::loader::next_definition;
use super::{keeping_errno, recorder};

/// What a call returns if the process has no MPI. It is an error class in every ABI.
pub const NO_MPI: c_int = 16;

/// Defines the wrappers of a table. Its rows are `MPI_Name(parameters) => handler(some of them);`.
///
/// Every parameter of MPI's C functions is an integer or a pointer, and so takes one machine word. The handler's
/// signature gives a type to those that it reads, and the table must agree with the standard on them.
macro_rules! wrappers {
    ($($name:ident($($parameter:ident),*) => $($handler:ident)::+($($read:ident),*);)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name($($parameter: usize),*) -> std::ffi::c_int {
            use $crate::boundary::wrapper::{Function, NO_MPI, outermost};
            use $crate::call::{Call, Timer};
            type Real = unsafe extern "C-unwind" fn($($parameter: usize),*) -> std::ffi::c_int;
            static FUNCTION: Function = Function::new(concat!(stringify!($name), "\0"));

            let Some(function) = FUNCTION.resolve() else { return NO_MPI };
            // A handler may put a status of its own in place of an ignored one.
            $(let $parameter = std::cell::Cell::new($parameter);)*
            // SAFETY: the function of this name gets the words that the program meant for it.
            let real = || unsafe { std::mem::transmute::<usize, Real>(function.address)($($parameter.get()),*) };
            outermost(&real, #[inline(always)] || {
                let timer = Timer::new(function.name, &real);
                let Some(mpi) = function.library else { return timer.time() };
                $(
                    // SAFETY: the table gives each parameter to one of the handler's that has its type.
                    let $read = unsafe { $crate::boundary::arguments::Argument::from_word(&$read, &mpi.abi) };
                )*
                $($handler)::+(Call::new(timer, mpi), $($read),*)
            })
        }
    )*};
}

pub(crate) use wrappers;

pub struct Function {
    symbol: &'static CStr,
    resolved: OnceBox<Resolved>,
}

pub struct Resolved {
    pub address: usize,
    pub name: u32,
    /// `None` if the ABI is unknown.
    pub library: Option<&'static Library>,
}

impl Function {
    pub const fn new(symbol_with_nul: &'static str) -> Self {
        let Ok(symbol) = CStr::from_bytes_with_nul(symbol_with_nul.as_bytes()) else { panic!("not a C string") };
        Self { symbol, resolved: OnceBox::new() }
    }

    #[inline(always)]
    pub fn resolve(&self) -> Option<&Resolved> {
        self.resolved.get().or_else(|| self.resolve_first())
    }

    #[cold]
    #[inline(never)]
    fn resolve_first(&self) -> Option<&Resolved> {
        let find = || {
            let address = next_definition(self.symbol).ok_or_else(|| self.report_missing())?.as_ptr() as usize;
            let name = recorder::intern(self.symbol.to_bytes());
            Ok::<_, ()>(Box::new(Resolved { address, name, library: Library::get() }))
        };
        keeping_errno(|| self.resolved.get_or_try_init(find).ok())
    }

    /// Only a program that looks MPI's functions up by itself, or refers to them weakly, gets here.
    fn report_missing(&self) {
        static SAID: AtomicBool = AtomicBool::new(false);
        if !SAID.swap(true, Relaxed) {
            let line = format!("kymo: {} fails, since no loaded library has it\n", self.symbol.to_string_lossy());
            let _ = std::io::stderr().write_all(line.as_bytes());
        }
    }
}

/// The stack that each wrapper sets aside and never touches. With the rest of its frame it stays below a page.
const MARGIN_BYTES: usize = 3072;

thread_local! {
    /// Where the margin of the thread's outermost call lies, or 0.
    static OUTERMOST: Cell<usize> = const { Cell::new(0) };
}

/// Runs `handle`, or only `forward` if a wrapper is already at work on this thread.
///
/// A flag would stay set for good after a `longjmp` or an exception out of MPI, so the stack tells instead: an inner
/// call's margin lies wholly below the outer one's. A later call from about the same depth overlaps it.
#[inline(always)]
pub fn outermost(forward: impl FnOnce() -> c_int, handle: impl FnOnce() -> c_int) -> c_int {
    let margin = MaybeUninit::<[u8; MARGIN_BYTES]>::uninit();
    let here = margin.as_ptr() as usize;
    OUTERMOST.with(
        #[inline(always)]
        |outermost| {
            if here + MARGIN_BYTES <= outermost.get() {
                return forward();
            }
            outermost.set(here);
            let code = handle();
            outermost.set(0);
            black_box(&margin);
            code
        },
    )
}
