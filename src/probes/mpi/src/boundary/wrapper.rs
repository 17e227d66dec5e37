//! What every wrapper does: find the real function, and hand the outermost call on a thread to its handler.

use std::cell::Cell;
use std::ffi::c_int;

use kymo_probe_support::entry::{self, Entry, MOST_WORDS};
use kymo_probe_support::outermost::outermost;
use kymo_probe_support::wrapper;

use super::abi::{ABIS, Abi};
use super::arguments::{Arguments, Dialect};
use super::library::SUCCESS;
use super::routes::{self, Resolved};
use crate::call::Call;
use crate::table::{self, Role, SYMBOLS, Spelling};
use crate::timer::Timer;
use crate::{names, variables};

/// What a call returns if the process has no MPI. It is an error class in every ABI.
const NO_MPI: c_int = 16;

wrapper!(pub from_c |entry, _| resolve_and_wrap(entry).into());

wrapper!(pub from_fortran |entry, floats| match routes::resolve(entry.index, entry.caller) {
    Some(Resolved { address, is_foreign: true, .. }) => {
        entry::call_with_floats(address, &entry.words::<MOST_WORDS>(), floats)
    }
    target => wrap(&entry, target).into(),
});

/// Defines the wrapper of one C function, with its handler inlined.
macro_rules! quick {
    ($name:ident $index:literal $parameters:literal $handler:ident) => {
        kymo_probe_support::wrapper!(
            $name | entry,
            _ | {
                let entry = kymo_probe_support::entry::Entry { index: $index, ..entry };
                $crate::boundary::wrapper::quickly::<$parameters>(
                    entry,
                    #[inline(always)]
                    |call, arguments| $handler(call, arguments),
                )
                .into()
            }
        );
    };
}

pub(crate) use quick;

/// Does what [`wrap`] does, for the usual case of a C function with `N` parameters.
///
/// # Safety
/// `entry` is that of a call in progress, and `handler` is its symbol's.
#[inline(always)]
pub unsafe fn quickly<const N: usize>(entry: Entry, handler: impl Fn(Call, Arguments) -> c_int) -> usize {
    // SAFETY: as the caller promises.
    unsafe {
        let (Some(&Resolved { address, dialect: Some(Dialect { mpi, .. }), .. }), Some(name)) =
            (routes::for_all(entry.index), names::for_all(entry.index))
        else {
            std::hint::cold_path();
            return resolve_and_wrap(Entry { ..entry });
        };
        let words = entry.words::<N>();
        let real = || entry::call(address, &words) as c_int;
        let arguments = |abi: &'static Abi| Arguments {
            words: &words,
            dialect: Dialect { mpi, abi, fortran: None, is_large: false },
        };
        outermost(
            real,
            // Each family gets a copy of the handler, with its constants compiled in.
            #[inline(always)]
            || {
                let (call, [first, second]) = (Call::new(Timer::new(name, &real), mpi), &ABIS);
                if mpi.family == 0 { handler(call, arguments(first)) } else { handler(call, arguments(second)) }
            },
        ) as usize
    }
}

/// # Safety
/// `entry` is that of a call in progress.
#[inline(never)]
unsafe fn resolve_and_wrap(entry: Entry) -> usize {
    // SAFETY: as the caller promises.
    unsafe { wrap(&entry, routes::resolve(entry.index, entry.caller)) }
}

/// # Safety
/// `entry` is that of a call in progress, and `target` is where it goes.
#[inline(never)]
unsafe fn wrap(entry: &Entry, target: Option<Resolved>) -> usize {
    let symbol = &SYMBOLS[entry.index];
    // SAFETY: as the caller promises.
    let Some(Resolved { address, dialect, .. }) = target else { return unsafe { without_mpi(entry) } as usize };
    // SAFETY: as the caller promises.
    let words = unsafe { entry.words::<MOST_WORDS>() };
    let handler = symbol.handler.zip(dialect);
    // It is optional in `mpi_f08`.
    let own_ierror = Cell::new(SUCCESS);
    let ierror = handler.filter(|(handler, _)| handler.has_ierror).map(|(handler, _)| {
        let word = &words[usize::from(handler.parameters)];
        word.update(|given| if given == 0 { own_ierror.as_ptr() as usize } else { given });
        word.get() as *const c_int
    });
    let result = Cell::new(0);
    // SAFETY: the function gets the words that the program meant for it, and has then set `ierror`.
    let real = || unsafe {
        result.set(entry::call(address, &words));
        ierror.map_or(result.get() as c_int, |ierror| ierror.read())
    };
    outermost(real, || {
        variables::read_if_due();
        let timer = Timer::new(names::of_call(entry.index, entry.caller), &real);
        match handler {
            None if symbol.role == Role::Call || symbol.role == Role::Persistent => timer.time(),
            None => timer.time_query(),
            // SAFETY: these are the symbol's own handler and arguments.
            Some((handler, dialect)) => unsafe {
                let (mut call, arguments) = (Call::new(timer, dialect.mpi), Arguments { words: &words, dialect });
                if symbol.role == Role::Persistent {
                    call.persistent = Some(arguments.read(usize::from(handler.parameters) - 1));
                }
                table::handle(handler, call, arguments)
            },
        }
    });
    result.get()
}

/// # Safety
/// `entry` is that of a call in progress.
#[cold]
unsafe fn without_mpi(entry: &Entry) -> c_int {
    let symbol = &SYMBOLS[entry.index];
    if symbol.role != Role::Flag {
        return NO_MPI;
    }
    let outputs = if symbol.spelling == Spelling::C { 1 } else { 2 };
    for &output in entry.registers[..outputs].iter().filter(|&&output| output != 0) {
        // SAFETY: they are the flag and Fortran's `ierror`.
        unsafe { (output as *mut c_int).write(0) };
    }
    SUCCESS
}
