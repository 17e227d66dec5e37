//! Keeps a process within its share of `max_size`. Past it the timeline stops, and the profile goes on.
//!
//! The profile covers the whole run, since what a region adds to it depends on all that was open before. A process that
//! is to keep only a profile has no room for a timeline from the start.

use std::sync::Mutex;

use kymo_format::measurement::Measurement;
use kymo_format::pack::Packed;
use kymo_format::record::{Header, Record, Totals};
use kymo_format::scan::{Item, Scanner};
use rustix::io::Result;

use crate::names;
use crate::session::{Session, lock};
use crate::tally::KeptTally;

/// What the last records take beside the totals, and the least that those need.
const END_BYTES: u64 = 128;
const TOTALS_BYTES: u64 = 640;
const TOTALS_BYTES_PER_NAME: u64 = 48;
/// The timeline leaves one part in so many for the totals' threads and call paths.
const DETAIL_SHARE: u64 = 16;

pub struct Budget {
    bytes: u64,
    has_timeline: bool,
    profile: Mutex<KeptTally>,
}

impl Budget {
    /// `None` for a process that keeps its whole timeline.
    pub fn new(bytes: Option<u64>, measurement: &Measurement, header: &Header) -> Option<Self> {
        let has_timeline = measurement.text("trace") != Some("none");
        let born = if header.forked { header.started } else { header.origin };
        let empty = Totals {
            origin: header.origin,
            until: header.started,
            born_ns: born.monotonic_ns.saturating_sub(header.origin.monotonic_ns),
            longest: measurement.number("callpath").map_or(0, |longest| longest.try_into().unwrap_or(u32::MAX)),
            ..Totals::default()
        };
        let bytes = bytes.or((!has_timeline).then_some(u64::MAX))?;
        Some(Self { bytes, has_timeline, profile: Mutex::new(KeptTally::new(empty)) })
    }

    /// Must precede the first event, as that needs totals to be added to after a kill.
    pub fn start(&self, session: &Session) {
        if !self.has_timeline {
            succeeds(session, lock(&self.profile).save(session, self.room_for_totals(session), false));
        }
    }

    fn room_for_totals(&self, session: &Session) -> u64 {
        self.bytes.saturating_sub(session.database.size() + END_BYTES)
    }

    pub fn has_room(&self, session: &Session, bytes: u64) -> bool {
        let totals = TOTALS_BYTES + TOTALS_BYTES_PER_NAME * u64::from(names::count()) + self.bytes / DETAIL_SHARE;
        !session.is_over_budget() && bytes + totals <= self.room_for_totals(session)
    }

    /// Adds a chunk to the profile. Gives `None` if its `records` are for the database, else whether it is safe.
    pub fn take(&self, session: &Session, ring: usize, packed: &Packed<'_>, records: &[u8]) -> Option<bool> {
        let mut profile = lock(&self.profile);
        if session.has_failed() {
            return Some(false);
        }
        profile.add(session, ring, &packed.chunk);
        if self.has_room(session, records.len() as u64) {
            return None;
        }
        profile.tally.omit(&packed.chunk, records.len() as u64);
        Some(succeeds(session, profile.keep(session, records, self.room_for_totals(session))))
    }

    /// Adds samples to the profile. Returns whether that has kept them, as the timeline has no room.
    pub fn take_samples(&self, session: &Session, record: &Record<'_>, bytes: &[u8]) -> bool {
        let mut profile = lock(&self.profile);
        profile.tally.note(record);
        let is_kept = !self.has_room(session, bytes.len() as u64) && !session.has_failed();
        if is_kept {
            profile.tally.omit_from(session.clock.ticks(), 0, bytes.len() as u64);
            succeeds(session, profile.keep(session, bytes, self.room_for_totals(session)));
        }
        is_kept
    }

    pub fn place_samples(&self, before_ns: u64) {
        lock(&self.profile).tally.place_samples(before_ns);
    }

    /// Must precede the metric's first value.
    pub fn add_metric(&self, session: &Session, name: u32) {
        if lock(&self.profile).tally.add_metric(name) {
            self.save(session, false);
        }
    }

    /// Takes note of definitions, and gives back those that are for the database.
    ///
    /// Without a timeline that is none of a thread or a communicator, as a run may have ever more of those.
    pub fn define(&self, session: &Session, records: &[u8]) -> Vec<u8> {
        let (mut profile, mut kept) = (lock(&self.profile), Vec::new());
        let mut scanner = Scanner::new(records, records.len() as u64);
        while let Ok(Some(Item::Frame { content, .. })) = scanner.next_item() {
            let Ok(Some(record)) = Record::decode(content) else { continue };
            let is_needed = profile.tally.note(&record);
            match record {
                Record::Thread(_) | Record::Affinity(_) | Record::Communicator(_) if session.is_over_budget() => {
                    if is_needed && !session.has_failed() {
                        succeeds(session, profile.keep(session, &record.to_bytes(), self.room_for_totals(session)));
                    }
                }
                _ => record.encode(&mut kept),
            }
        }
        kept
    }

    /// Keeps the latest totals, if the timeline has stopped, in a file of their own: the database must not grow.
    pub fn save(&self, session: &Session, durably: bool) {
        let mut profile = lock(&self.profile);
        // After a failure the tally may have a chunk that is still in its ring, or counted as lost.
        if session.is_over_budget() && !session.has_failed() {
            succeeds(session, profile.save(session, self.room_for_totals(session), durably));
        }
    }

    /// The totals that end the database, if the timeline has stopped.
    pub fn last_totals(&self, session: &Session) -> Option<Totals> {
        let mut tally = session.is_over_budget().then(|| lock(&self.profile).tally.clone())?;
        tally.note(&Record::Clock(session.clock.pair()));
        Some(tally.last_totals(self.room_for_totals(session), true))
    }

    /// Removes the totals file, unless it has events that came after the last totals, which had `omitted`.
    pub fn remove_file(&self, session: &Session, omitted: u64) {
        let mut profile = lock(&self.profile);
        if profile.tally.head().omitted == omitted {
            profile.remove_file(session);
        }
    }
}

fn succeeds(session: &Session, outcome: Result<()>) -> bool {
    outcome.map_err(|cause| session.fail(cause)).is_ok()
}
