//! One call, as events.

use std::cell::Cell;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use kymo_format::category::SHMEM;
use kymo_format::event::{from_signed, kind};
use kymo_format::record::{Communicator, Rank, Record};
use kymo_probe_support::entry::Returned;
use kymo_probe_support::names::CallName;
use kymo_probe_support::recorder::{self, NO_NAME, PAUSED};

use crate::boundary;
use crate::table::{COUNT, FUNCTIONS, Function, Shape};

static NAMES: [CallName; COUNT] = [const { CallName::new() }; COUNT];
/// This process's number, once the library has started.
static OWN: AtomicI32 = AtomicI32::new(-1);

/// The numbers of processing elements are the trace's ranks.
#[cold]
fn define_world() {
    if let Some([own @ (0..), size @ (1..)]) = boundary::place()
        && OWN.swap(own, Relaxed) < 0
    {
        recorder::define(Record::Rank(Rank { rank: own as u32, size: size as u32 }));
        recorder::define(Record::Communicator(Communicator::world(size as u32)));
    }
}

/// The bytes that go out and come in, and the peer if there is one.
#[inline(always)]
fn moved(function: &Function, words: &[Cell<usize>]) -> Option<([u64; 2], Option<i32>)> {
    let word = |place: u8| words.get(usize::from(place)).map_or(0, Cell::get);
    let int = |place: u8| word(place) as i32;
    let bytes = |count: u8| (word(count) as u64).saturating_mul(function.size.into());
    let from_all = |count: u8| bytes(count).saturating_mul(int(count + 3).max(0) as u64);
    Some(match function.shape {
        Shape::Start | Shape::Timed | Shape::Poll { .. } => return None,
        Shape::Array { is_put: true, count } => ([bytes(count), 0], Some(int(count + 1))),
        Shape::Array { is_put: false, count } => ([0, bytes(count)], Some(int(count + 1))),
        Shape::Single { out, back, peer } => ([out, back].map(|count| (count * function.size).into()), Some(int(peer))),
        // The root counts within the active set, which is a start and the logarithm of a stride.
        Shape::Broadcast => match int(4).wrapping_add(int(3).wrapping_shl(int(5) as u32)) == OWN.load(Relaxed) {
            true => ([bytes(2), 0], None),
            false => ([0, bytes(2)], None),
        },
        Shape::Collect => ([bytes(2), 0], None),
        Shape::FixedCollect => ([bytes(2), from_all(2)], None),
        Shape::AllToAll { count } => ([from_all(count); 2], None),
        Shape::Reduce => ([int(2).max(0) as u64 * u64::from(function.size); 2], None),
    })
}

/// Polls that find nothing are folded into one region.
fn poll(name: u32, fails_with: u8, real: impl FnOnce() -> Returned) -> Returned {
    let begun_at = if name == NO_NAME { PAUSED } else { recorder::begin_poll(name, None, false) };
    let result = real();
    match begun_at {
        PAUSED => {}
        _ if result.word as u32 == fails_with.into() => recorder::end_poll(name, begun_at, false),
        _ => recorder::end_region(name),
    }
    result
}

#[inline(always)]
pub fn record(index: usize, caller: usize, words: &[Cell<usize>], real: impl FnOnce() -> Returned) -> Returned {
    let function = &FUNCTIONS[index];
    let name = NAMES[index].get(SHMEM, || function.name(), || caller);
    if let Shape::Poll { fails_with } = function.shape {
        return poll(name, fails_with, real);
    }
    let moved = moved(function, words);
    let name = recorder::begin_region(name);
    let result = real();
    match moved.filter(|_| name != NO_NAME) {
        Some(([out, back], Some(peer))) => _ = recorder::end_access(name, out, back, from_signed(peer.into())),
        Some((bytes, None)) => {
            recorder::detail(kind::MOVED, &bytes);
            recorder::end_region(name);
        }
        None => recorder::end_region(name),
    }
    if let Shape::Start = function.shape {
        define_world();
        // A process that hangs has no more events, so only the flusher's clock readings tell for how long.
        (name != NO_NAME).then(|| recorder::start_flusher());
    }
    result
}
