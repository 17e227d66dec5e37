//! One rank in a replay: where it is in the recorded run, and when it is there in the new one.

use std::collections::VecDeque;
use std::ops::Range;

use kymo_trace::Result;
use kymo_trace::paraver::Records;
use kymo_trace::paraver::interest::Marks;

use super::Wishes;
use super::meetings::Key;
use super::script::{Call, Script};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Awaited {
    /// A message's receive, or its arrival, each with the rank at the other end.
    Posting(u64, usize),
    Arrival(u64, usize),
    Meeting(Key),
    /// The transfer of its own part of a reduction.
    Delivery,
}

pub struct Rank<'a> {
    pub team: Range<usize>,
    pub script: Script<'a>,
    pub time: f64,
    /// How far it has come in the recorded run.
    pub recorded: u64,
    pub call: Option<Call>,
    pub awaited: Option<Awaited>,
    /// Whether only the rules make it wait, and MPI would not.
    pub waits_by_rule: bool,
    /// Its non-blocking collectives that no wait has taken, and before those, how many that are known to be over.
    pub started: VecDeque<Key>,
    pub finished: u64,
    /// Whether a wait of its own may be for something that the replay does not tie to that call.
    pub has_unknown_requests: bool,
    pub is_done: bool,
    /// The recorded time between its marks.
    judged: Range<u64>,
    wishes: Wishes,
    skips_passed: usize,
    pub marks: Marks,
}

impl<'a> Rank<'a> {
    pub fn new(records: &'a Records, team: Range<usize>, wishes: Wishes, is_present: bool) -> Result<Self> {
        Ok(Self {
            script: Script::of(records, team.start)?,
            has_unknown_requests: records.message_count() == 0,
            is_done: !is_present,
            judged: wishes.marks[0].unwrap_or(0)..wishes.marks[1].unwrap_or(u64::MAX),
            team,
            time: 0.0,
            recorded: 0,
            call: None,
            awaited: None,
            waits_by_rule: false,
            started: VecDeque::new(),
            finished: 0,
            wishes,
            skips_passed: 0,
            marks: [None; 2],
        })
    }

    /// How much of a recorded stretch lies between its marks.
    pub fn judged_part(&self, time: Range<u64>) -> u64 {
        time.end.min(self.judged.end).saturating_sub(time.start.max(self.judged.start))
    }

    /// Passes the time outside MPI up to a recorded moment.
    pub fn compute_until(&mut self, until: u64) {
        for side in 0..2 {
            if let Some(mark) = self.wishes.marks[side].take_if(|mark| *mark <= until) {
                self.pass(mark);
                self.marks[side] = Some(self.time.round() as u64);
            }
        }
        self.pass(until);
    }

    fn pass(&mut self, until: u64) {
        let (from, until) = (self.recorded, until.max(self.recorded));
        let mut length = until - from;
        while let Some(skipped) = self.wishes.skipped.get(self.skips_passed) {
            length = length.saturating_sub(skipped.end.min(until).saturating_sub(skipped.start.max(from)));
            if skipped.end > until {
                break;
            }
            self.skips_passed += 1;
        }
        (self.time, self.recorded) = (self.time + length as f64, until);
    }

    /// Goes to its last event. If that is an MPI call's exit, the writer has marked no end, and its states count.
    pub fn finish(&mut self, records: &Records) {
        let last_event = self.team.clone().map(|thread| records.last_event_of(thread)).max().unwrap_or(0);
        let ends = self.team.clone().map(|thread| records.end_of(thread));
        let end = if last_event > self.recorded { last_event } else { ends.max().unwrap_or(0) };
        self.wishes.marks = self.wishes.marks.map(|mark| mark.map(|mark| mark.min(end)));
        self.compute_until(end);
        self.is_done = true;
    }
}
