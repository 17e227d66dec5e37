//! The name under which a call is recorded, if it is recorded at all.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use kymo_format::event::kind;
use kymo_format::{MAX_NAME_ID, category};
use kymo_probe_support::registry::Registry;

use crate::boundary::recorder;
use crate::table::{COUNT, SYMBOLS};

/// In place of a name: the call is treated as if recording were paused.
pub const LEFT_OUT: u32 = u32::MAX;
const BY_CALLER: u32 = u32::MAX - 1;
const UNKNOWN: u32 = 0;

/// By symbol.
static NAMES: [AtomicU32; COUNT] = [const { AtomicU32::new(UNKNOWN) }; COUNT];
/// By return address and symbol.
static SITES: Registry<[usize; 2], u32> = Registry::new();

/// The process has made a call that only a user of MPI makes. Until then, early calls are only counted.
static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
static EARLY_CALLS: [AtomicU64; COUNT] = [const { AtomicU64::new(0) }; COUNT];

/// The name, if all calls to this symbol are known to be recorded under it.
#[inline(always)]
pub fn for_all(symbol: usize) -> Option<u32> {
    Some(NAMES[symbol].load(Relaxed)).filter(|name| (1..=MAX_NAME_ID).contains(name))
}

#[inline(always)]
pub fn of_call(symbol: usize, caller: usize) -> u32 {
    match NAMES[symbol].load(Relaxed) {
        UNKNOWN => of_first_call(symbol, caller),
        BY_CALLER => of_site(symbol, caller),
        name => name,
    }
}

/// A name that could not be made leaves its calls out too.
fn kept(name: u32) -> u32 {
    if name == recorder::NO_NAME { LEFT_OUT } else { name }
}

fn plain(symbol: usize) -> u32 {
    kept(recorder::name(category::MPI, SYMBOLS[symbol].name().to_bytes()))
}

#[cold]
fn of_first_call(symbol: usize, caller: usize) -> u32 {
    if SYMBOLS[symbol].role.is_early() && !HAS_BEGUN.load(Relaxed) {
        EARLY_CALLS[symbol].fetch_add(1, Relaxed);
        return LEFT_OUT;
    }
    if !HAS_BEGUN.swap(true, Relaxed) {
        record_early_calls();
    }
    let name = plain(symbol);
    // MPI's variables are read only on the slow way into a call, which this also leads to.
    let is_by_caller = name != LEFT_OUT && ["callsite", "mpit"].into_iter().any(recorder::is_switched_on);
    NAMES[symbol].store(if is_by_caller { BY_CALLER } else { name }, Relaxed);
    of_call(symbol, caller)
}

fn record_early_calls() {
    let counts = EARLY_CALLS.iter().map(|count| count.load(Relaxed));
    for (symbol, count) in counts.enumerate().filter(|&(_, count)| count > 0) {
        let name = plain(symbol);
        if name != LEFT_OUT && recorder::begin(name) != recorder::PAUSED {
            if count > 1 {
                recorder::detail(kind::REPEATED, &[count]);
            }
            recorder::end(name);
        }
    }
}

#[inline(never)]
fn of_site(symbol: usize, caller: usize) -> u32 {
    *SITES.get_or_make([caller, symbol], || match recorder::is_switched_on("callsite") {
        true => kept(recorder::name_at(category::MPI, SYMBOLS[symbol].name().to_bytes(), caller - 1)),
        false => plain(symbol),
    })
}
