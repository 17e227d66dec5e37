//! Ranges that are started and ended by an id. They may overlap, and end on another thread, so each is recorded whole.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use kymo_format::general::{General, Phase};
use kymo_probe_support::recorder;

use crate::events::{Annotation, Payload};

/// How many may be open at once.
const SLOTS: usize = 1 << 16;
const MOST_TRIES: usize = 64;
/// The id of a range that is not recorded, and that of a slot that is free.
const NO_ID: u64 = 0;
/// The id of a slot that is being read.
const ENDING: u64 = u64::MAX;

struct Slot {
    id: AtomicU64,
    name: AtomicU32,
    start_ns: AtomicU64,
    /// Which kind of payload it has, and its bits.
    payload: [AtomicU64; 2],
}

static OPEN: [Slot; SLOTS] = [const {
    let payload = [const { AtomicU64::new(0) }; 2];
    Slot { id: AtomicU64::new(NO_ID), name: AtomicU32::new(0), start_ns: AtomicU64::new(0), payload }
}; SLOTS];
static LAST_ID: AtomicU64 = AtomicU64::new(NO_ID);

fn slot(id: u64) -> &'static Slot {
    &OPEN[id as usize % SLOTS]
}

pub fn start(annotation: Annotation) -> u64 {
    static HAS_OVERFLOWED: AtomicBool = AtomicBool::new(false);
    let Some(Annotation { name, payload }) = annotation.unless_paused() else { return NO_ID };
    let mut ids = std::iter::repeat_with(|| LAST_ID.fetch_add(1, Relaxed) + 1).take(MOST_TRIES);
    let Some(id) = ids.find(|&id| slot(id).id.compare_exchange(NO_ID, id, Acquire, Relaxed).is_ok()) else {
        if !HAS_OVERFLOWED.swap(true, Relaxed) {
            recorder::note("too many NVTX ranges were open at once, and some are missing");
        }
        return NO_ID;
    };
    let payload = match payload {
        None => [0, 0],
        Some(Payload::Integer(number)) => [1, number as u64],
        Some(Payload::Float(number)) => [2, number.to_bits()],
    };
    // Whoever ends it gets the id from this thread, and with it these.
    slot(id).payload.iter().zip(payload).for_each(|(place, word)| place.store(word, Relaxed));
    slot(id).name.store(name, Relaxed);
    slot(id).start_ns.store(recorder::now(), Relaxed);
    id
}

pub fn end(id: u64) {
    let slot = slot(id);
    if id == NO_ID || id == ENDING || slot.id.compare_exchange(id, ENDING, Acquire, Relaxed).is_err() {
        return;
    }
    let payload = match slot.payload.each_ref().map(|word| word.load(Relaxed)) {
        [0, _] => None,
        [1, bits] => Some(Payload::Integer(bits as i64)),
        [_, bits] => Some(Payload::Float(f64::from_bits(bits))),
    };
    let (annotation, start) = (Annotation { name: slot.name.load(Relaxed), payload }, slot.start_ns.load(Relaxed));
    slot.id.store(NO_ID, Release);
    let duration = recorder::now().saturating_sub(start);
    annotation.record(|name| General { time: Some(start), duration, ..General::new(Phase::Complete, name) });
}

/// Ends those that the program has left open.
pub fn end_all() {
    OPEN.iter().take(LAST_ID.load(Relaxed) as usize + 1).for_each(|slot| end(slot.id.load(Relaxed)));
}
