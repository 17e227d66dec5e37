//! Keeps a process within its share of `max_size`. Past it the timeline stops, and the profile goes on.
//!
//! The profile covers the whole run, since what a region adds to it depends on all that was open before.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use kymo_format::record::{Chunk, ClockPair, Totals};

use crate::names;
use crate::session::{Session, lock};
use crate::tally::{Scale, Tally};

/// What the last records take, beside each name's totals.
const CLOSING_BYTES: u64 = 512;
const TOTALS_BYTES_PER_NAME: u64 = 33;
/// While events pour in, the totals are saved this often, which bounds what a kill takes from them.
const SAVING_INTERVAL_NS: u64 = 100_000_000;

pub struct Budget {
    bytes: u64,
    profile: Mutex<Profile>,
}

#[derive(Default)]
struct Profile {
    tally: Tally,
    since_ticks: Option<u64>,
    omitted: u64,
    saved_ns: u64,
}

impl Budget {
    pub fn new(bytes: u64) -> Self {
        Self { bytes, profile: Mutex::default() }
    }

    pub fn has_room(&self, session: &Session, bytes: u64) -> bool {
        let closing = CLOSING_BYTES + TOTALS_BYTES_PER_NAME * u64::from(names::count());
        session.database.size() + bytes + closing <= self.bytes
    }

    /// Adds a chunk of `bytes` to the profile, and returns whether the database has room for it.
    pub fn admit(&self, session: &Session, ring: usize, chunk: &Chunk<'_>, bytes: u64) -> bool {
        let (mut profile, now) = (lock(&self.profile), session.clock.pair());
        profile.tally.add_chunk(ring, chunk, Scale::new(session.origin, now));
        let first_omission = profile.since_ticks.is_none();
        if first_omission && self.has_room(session, bytes) {
            return true;
        }
        if chunk.count > 0 || first_omission {
            profile.since_ticks = Some(profile.since_ticks.unwrap_or(u64::MAX).min(chunk.first_ticks));
        }
        profile.omitted += chunk.count;
        session.rings.status.omitted().store(profile.omitted, Relaxed);
        let is_due = first_omission || now.monotonic_ns - profile.saved_ns >= SAVING_INTERVAL_NS;
        if is_due {
            profile.saved_ns = now.monotonic_ns;
            drop(profile);
            session.go_over_budget();
        }
        false
    }

    /// The profile so far, with open regions counted up to now, if the timeline has stopped.
    pub fn totals(&self, origin: ClockPair, until: ClockPair) -> Option<Totals> {
        let profile = lock(&self.profile);
        let since_ticks = profile.since_ticks?;
        Some(Totals { since_ticks, omitted: profile.omitted, ..profile.tally.totals(until, Scale::new(origin, until)) })
    }
}
