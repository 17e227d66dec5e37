//! Keeps a process within its share of `max_size`. Past it the timeline stops, and the profile goes on.
//!
//! The profile covers the whole run, since what a region adds to it depends on all that was open before.

use std::sync::Mutex;

use kymo_format::record::{Chunk, ClockPair, Totals};

use crate::names;
use crate::session::{Session, lock};
use crate::tally::{Scale, Tally};

/// What the last records take, beside each name's totals.
const CLOSING_BYTES: u64 = 512;
const TOTALS_BYTES_PER_NAME: u64 = 33;

pub struct Budget {
    bytes: u64,
    profile: Mutex<Profile>,
}

#[derive(Default)]
struct Profile {
    tally: Tally,
    since_ticks: Option<u64>,
    omitted: u64,
}

impl Budget {
    pub fn new(bytes: u64) -> Self {
        Self { bytes, profile: Mutex::default() }
    }

    /// Adds a chunk of `bytes` to the profile, and returns whether the database has room for it.
    pub fn admit(&self, session: &Session, ring: usize, chunk: &Chunk<'_>, bytes: u64) -> bool {
        let mut profile = lock(&self.profile);
        profile.tally.add_chunk(ring, chunk, Scale::new(session.origin, session.clock.pair()));
        let closing = CLOSING_BYTES + TOTALS_BYTES_PER_NAME * u64::from(names::count());
        let first_omission = profile.since_ticks.is_none();
        if first_omission && session.database.size() + bytes + closing <= self.bytes {
            return true;
        }
        if chunk.count > 0 || first_omission {
            profile.since_ticks = Some(profile.since_ticks.unwrap_or(u64::MAX).min(chunk.first_ticks));
        }
        profile.omitted += chunk.count;
        drop(profile);
        if first_omission {
            session.go_over_budget();
        }
        false
    }

    /// The profile so far, with open regions counted up to now, if the timeline has stopped.
    pub fn totals(&self, origin: ClockPair, until: ClockPair) -> Option<Totals> {
        let profile = lock(&self.profile);
        let since_ticks = profile.since_ticks?;
        let regions = profile.tally.regions(until.ticks, Scale::new(origin, until));
        Some(Totals { since_ticks, until, omitted: profile.omitted, regions })
    }
}
