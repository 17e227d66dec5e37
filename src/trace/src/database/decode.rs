//! Turns what a thread recorded into the model's events: the trace's times, names and ranks, and proper nesting.

use std::ops::RangeInclusive;
use std::sync::atomic::Ordering::Relaxed;

use kymo_format::event::{ANY, NO_PEER, kind, to_float, to_signed};
use kymo_format::nesting::{Ending, Nesting};
use kymo_format::unpack::Raw;

use super::clock::Segment;
use super::source::Recording;
use crate::weave::Take;
use crate::{Closing, Collective, Event, NameId, Peer, Result, Trace, Transfer, What};

/// Small enough to stay in the processor's cache until it is consumed.
const BATCH: usize = 512;

/// Communicator, peer and tag, as recorded.
type Envelope = [u64; 3];

pub struct Decoder<'a> {
    trace: &'a Trace,
    recording: &'a Recording,
    unknown_name: NameId,
    segment: Segment,
    /// The time of the last event, and the latest that one can have.
    time: u64,
    until: u64,
    /// Each open region with the ticks of its begin.
    nesting: Nesting<u64>,
    /// That of the last begin that had one.
    envelope: Option<Envelope>,
    out: Vec<Event>,
}

impl<'a> Decoder<'a> {
    pub fn new(trace: &'a Trace, recording: &'a Recording) -> Self {
        Self {
            trace,
            recording,
            unknown_name: trace.names.len() as NameId - 1,
            segment: Segment::default(),
            time: 0,
            until: 0,
            nesting: Nesting::default(),
            envelope: None,
            out: Vec::new(),
        }
    }

    /// Starts on a thread whose events lie within `life`.
    pub fn start(&mut self, life: RangeInclusive<u64>) {
        (self.time, self.until) = life.into_inner();
        self.nesting.clear();
        self.envelope = None;
    }

    #[inline(always)]
    pub fn has_batch(&self) -> bool {
        self.out.len() >= BATCH
    }

    /// After a failure, which `outcome` keeps, events are discarded.
    #[inline(never)]
    pub fn hand_over(&mut self, take: &mut Take<'_>, outcome: &mut Result<()>) {
        if outcome.is_ok() {
            *outcome = take(&self.out);
        }
        self.out.clear();
    }

    #[inline(always)]
    pub fn name(&self, local: u32) -> NameId {
        let name = self.recording.names.get(local as usize).copied().unwrap_or(self.unknown_name);
        if name == self.unknown_name {
            self.trace.met_unknown_name.store(true, Relaxed);
        }
        name
    }

    #[inline(always)]
    fn emit(&mut self, what: What) {
        self.out.push(Event { time: self.time, what });
    }

    #[inline(always)]
    pub fn decode(&mut self, ticks: u64, event: Raw<'_>) {
        let previous = self.time;
        self.time = self.recording.clock.time_near(&mut self.segment, ticks).min(self.until).max(previous);
        match event {
            Raw::Begin(name) => self.begin(self.name(name), ticks),
            Raw::End(name) => self.end(self.name(name)),
            Raw::Instant(name) => self.emit(What::Instant(self.name(name))),
            Raw::Extended(kind, fields) => self.extended(kind, fields, ticks, previous),
        }
    }

    #[inline(always)]
    fn begin(&mut self, name: NameId, ticks: u64) {
        if self.nesting.is_full() {
            self.close(Closing::Unended);
        }
        self.nesting.begin(name, ticks);
        self.emit(What::Begin(name));
    }

    #[inline(always)]
    fn end(&mut self, name: NameId) {
        loop {
            match self.nesting.judge_end(name) {
                Ending::Innermost => return self.close(Closing::Recorded),
                Ending::Outer => self.close(Closing::Crossed),
                Ending::Unseen => return self.emit(What::OrphanEnd(name)),
                Ending::Stray => return self.emit(What::StrayEnd(name)),
            }
        }
    }

    #[inline(always)]
    fn close(&mut self, closing: Closing) {
        if let Some((name, _)) = self.nesting.close() {
            self.emit(What::End(name, closing));
        }
    }

    pub fn close_all(&mut self, time: u64, closing: Closing) {
        self.time = time;
        while !self.nesting.open().is_empty() {
            self.close(closing);
        }
    }

    /// Nothing is known of what is missing, so nothing that is open can be trusted to stay so.
    pub fn gap(&mut self) {
        self.close_all(self.time, Closing::Lost);
        self.nesting.clear();
        self.envelope = None;
        self.emit(What::Gap);
    }

    /// Accounts for dropped events, of which the recorder kept what they did to the nesting.
    fn dropped(&mut self, ends: u64, begins: u64, previous: u64) {
        let now = std::mem::replace(&mut self.time, previous);
        // No more can have ended than were open, seen or not. The bound only keeps a false count from taking for ever.
        for _ in 0..ends.min(self.nesting.open().len() as u64 + (1 << 16)) {
            if self.nesting.judge_lost_end() {
                self.close(Closing::Lost);
            }
        }
        self.nesting.begin_unseen(begins);
        self.envelope = None;
        self.emit(What::Gap);
        self.time = now;
    }

    #[inline(never)]
    fn extended(&mut self, kind: u8, fields: &[u64], ticks: u64, previous: u64) {
        let what = match (kind, fields) {
            (kind::COUNTER, &[name, value, ..]) => What::Counter(self.name(name as u32), to_float(value)),
            (kind::PAUSE, _) => What::Pause,
            (kind::RESUME, _) => What::Resume,
            (kind::STALL, &[waited, ..]) => {
                let since = self.recording.clock.time(ticks.saturating_sub(waited));
                What::Stall(self.time - since.clamp(previous, self.time))
            }
            (kind::LOST, &[_, ends, begins, ..]) => return self.dropped(ends, begins, previous),
            (kind::BAD_NAME, _) => What::BadName,
            (kind::BEGIN_WITH_PEER, &[name, communicator, peer, tag, ..]) => {
                self.begin(self.name(name as u32), ticks);
                self.envelope = Some([communicator, peer, tag]);
                What::Peer(match (to_signed(peer), self.route(communicator, peer)) {
                    (ANY, _) => Peer::Any,
                    (NO_PEER, _) => Peer::Nobody,
                    (_, route) => route.map_or(Peer::Unknown, |(_, rank)| Peer::Rank(rank)),
                })
            }
            (kind::SENT_PAUSED, &[communicator, peer, tag, ..]) => {
                What::Send(Transfer { paused: true, ..self.transfer(Some([communicator, peer, tag]), ticks, 0, 0) })
            }
            (kind::RECEIVED_PAUSED, &[communicator, peer, tag, posted, order, ..]) => {
                let transfer = self.transfer(Some([communicator, peer, tag]), posted, order, 0);
                What::Receive(Transfer { paused: true, ..transfer })
            }
            _ => match self.detail(kind, fields) {
                Some(detail) => detail,
                None => return,
            },
        };
        self.emit(what);
    }

    /// What the open call did. A detail whose call is missing says nothing that can be placed.
    fn detail(&mut self, kind: u8, fields: &[u64]) -> Option<What> {
        let &(_, began) = self.nesting.open().last().filter(|(name, _)| self.trace.names[*name as usize].is_mpi())?;
        Some(match (kind, fields) {
            (kind::SENT, &[bytes, communicator, peer, tag, ..]) => {
                What::Send(self.transfer(Some([communicator, peer, tag]), began, 0, bytes))
            }
            (kind::SENT, &[bytes]) => What::Send(self.transfer(self.envelope, began, 0, bytes)),
            (kind::RECEIVED, &[bytes, communicator, peer, tag, earlier, order, ..]) => {
                What::Receive(self.transfer(Some([communicator, peer, tag]), began.wrapping_sub(earlier), order, bytes))
            }
            (kind::RECEIVED, &[bytes]) => What::Receive(self.transfer(self.envelope, began, 0, bytes)),
            (kind::COLLECTIVE, &[communicator, sent, received, root, ..]) => {
                let communicator = self.recording.communicators.get(&(communicator as u32)).map(|(index, _)| *index);
                What::Collective(Collective { communicator, sent, received, is_root: root != 0 })
            }
            _ => return None,
        })
    }

    fn transfer(&mut self, envelope: Option<Envelope>, posted_ticks: u64, order: u64, bytes: u64) -> Transfer {
        Transfer {
            route: envelope.and_then(|[communicator, peer, _]| self.route(communicator, peer)),
            tag: envelope.map_or(0, |[.., tag]| to_signed(tag) as i32),
            order: order as u32,
            posted: self.recording.clock.time_near(&mut self.segment, posted_ticks).min(self.time),
            bytes,
            paused: false,
        }
    }

    fn route(&self, communicator: u64, peer: u64) -> Option<(u32, u32)> {
        let (index, peers) = self.recording.communicators.get(&(communicator as u32))?;
        Some((*index, peers.get(to_signed(peer).try_into().ok()?)?.try_into().ok()?))
    }
}
