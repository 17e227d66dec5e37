//! Turns what a thread recorded into the model's events, with the trace's times, names and ranks.

use kymo_format::event::{ANY, NO_PEER, kind, to_float, to_signed};
use kymo_format::general::{self, General, Phase};
use kymo_format::unpack::Raw;

use super::clock::Segment;
use super::source::Recording;
use crate::arguments::Arguments;
use crate::loose::LooseEvent;
use crate::timeline::{Nester, Timeline};
use crate::{Closing, Collective, Id, Moved, NameId, Peer, Trace, Transfer, What};

/// Communicator, peer and tag, as recorded.
type Envelope = [u64; 3];

/// A thread that still polls writes its polls far more often than this.
const STILL_POLLING_NS: u64 = 1_500_000_000;

pub fn loose_event(general: &General, name: NameId, time: u64) -> LooseEvent {
    let General { phase, scope, id, duration, value, .. } = *general;
    LooseEvent { scope, id: id.map(Id::Number), duration, value, ..LooseEvent::new(time, name, phase) }
}

pub struct Decoder<'a, 'b, 'c> {
    trace: &'a Trace,
    recording: &'a Recording,
    /// Each begin comes with its ticks.
    pub nester: &'a mut Nester<'b, 'c>,
    segment: Segment,
    /// That of the last begin that had one.
    envelope: Option<Envelope>,
    /// The last region whose end was held back, as its name and the ticks of its begin.
    held: Option<(NameId, u64)>,
}

impl<'a, 'b, 'c> Decoder<'a, 'b, 'c> {
    pub fn new(trace: &'a Trace, recording: &'a Recording, nester: &'a mut Nester<'b, 'c>) -> Self {
        Self { trace, recording, nester, segment: Segment::default(), envelope: None, held: None }
    }

    #[inline(always)]
    fn name(&self, local: u32) -> NameId {
        self.recording.name(self.trace, local)
    }

    fn arguments(&self, fields: &[u64]) -> Option<Arguments> {
        let fields = self.nester.wants_arguments().then_some(general::Arguments(fields))?;
        Arguments::recorded(fields, &self.trace.names, |key| self.name(key))
    }

    #[inline(always)]
    pub fn decode(&mut self, ticks: u64, event: Raw<'_>) {
        let time = self.recording.clock.time_near(&mut self.segment, ticks);
        match event {
            Raw::Begin(name) => {
                self.nester.advance(time);
                self.nester.begin(self.name(name), ticks, None);
            }
            Raw::End(name) => {
                self.nester.advance(time);
                self.nester.end(self.name(name), None);
            }
            Raw::Instant(name) => {
                self.nester.advance(time);
                self.nester.add(LooseEvent::new(time, self.name(name), Phase::Instant), None);
            }
            Raw::Extended(kind, fields) => self.extended(kind, fields, ticks, time),
        }
    }

    /// Ends a poll that was still held back. The call had returned, so it gets none of the time that followed.
    pub fn finish(self, timeline: &Timeline) {
        if self.held.is_some() && self.nester.nesting.open().last() == self.held.as_ref() {
            let is_recent = timeline.until.saturating_sub(self.nester.time) < STILL_POLLING_NS;
            let was_polling = is_recent && timeline.closing == Closing::Interrupted;
            self.nester.close(if was_polling { Closing::Interrupted } else { Closing::Recorded });
        }
    }

    /// Nothing is known of what is missing, so nothing that is open can be trusted to stay so.
    pub fn gap(&mut self) {
        self.nester.close_all(Closing::Lost);
        self.envelope = None;
        self.nester.emit(What::Gap, None);
    }

    /// Accounts for dropped events, of which the recorder kept what they did to the nesting.
    fn dropped(&mut self, ends: u64, begins: u64) {
        let nester = &mut *self.nester;
        // No more can have ended than were open, seen or not. The bound only keeps a false count from taking for ever.
        for _ in 0..ends.min(nester.nesting.open().len() as u64 + (1 << 16)) {
            if nester.nesting.judge_lost_end() {
                nester.close(Closing::Lost);
            }
        }
        nester.nesting.begin_unseen(begins);
        nester.emit(What::Gap, None);
        self.envelope = None;
    }

    #[inline(never)]
    fn extended(&mut self, kind: u8, fields: &[u64], ticks: u64, time: u64) {
        if let (kind::LOST, &[_, ends, begins, ..]) = (kind, fields) {
            return self.dropped(ends, begins);
        }
        let previous = self.nester.time;
        self.nester.advance(time);
        let what = match (kind, fields) {
            (kind::BEGIN_WITH_ARGUMENTS, &[name, ref arguments @ ..]) => {
                return self.nester.begin(self.name(name as u32), ticks, self.arguments(arguments));
            }
            (kind::NAMED_END, &[name, ref arguments @ ..]) => {
                return self.nester.end(self.name(name as u32), self.arguments(arguments));
            }
            (kind::GENERAL, _) => {
                // The others have been gathered, and come at their own time.
                if let Ok(Some((event, arguments))) = General::decode(fields)
                    && !event.is_displaced()
                    && event.phase != Phase::Complete
                {
                    self.nester.add(loose_event(&event, self.name(event.name), time), self.arguments(arguments.0));
                }
                return;
            }
            (kind::COUNTER, &[name, value, ..]) => What::Counter(self.name(name as u32), to_float(value)),
            (kind::PAUSE, _) => What::Pause,
            (kind::RESUME, _) => What::Resume,
            (kind::STALL, &[waited, ..]) => {
                let since = self.recording.clock.time(ticks.saturating_sub(waited));
                What::Stall(self.nester.time.saturating_sub(since.max(previous)))
            }
            (kind::BAD_NAME, _) => What::BadName,
            (kind::BEGIN_WITH_PEER, &[name, communicator, peer, tag, ..]) => {
                self.nester.begin(self.name(name as u32), ticks, None);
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
        self.nester.emit(what, None);
    }

    /// What the open call did. A detail whose call is missing says nothing that can be placed.
    fn detail(&mut self, kind: u8, fields: &[u64]) -> Option<What> {
        let &(name, began) = self.nester.nesting.open().last().filter(|(name, _)| {
            let name = &self.trace.names[*name as usize];
            name.is_mpi() || matches!(kind, kind::MOVED | kind::REPEATED) && name.is_call()
        })?;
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
            (kind::REPEATED, []) => {
                self.held = Some((name, began));
                return None;
            }
            (kind::REPEATED, &[count, ..]) => What::Repeated(count),
            (kind::MOVED, &[sent, received, ref target @ ..]) => {
                let route = target.first_chunk().and_then(|&[communicator, peer]| self.route(communicator, peer));
                What::Moved(Moved { sent, received, route })
            }
            _ => return None,
        })
    }

    fn transfer(&mut self, envelope: Option<Envelope>, posted_ticks: u64, order: u64, bytes: u64) -> Transfer {
        Transfer {
            route: envelope.and_then(|[communicator, peer, _]| self.route(communicator, peer)),
            tag: envelope.map_or(0, |[.., tag]| to_signed(tag) as i32),
            order: order as u32,
            posted: self.recording.clock.time_near(&mut self.segment, posted_ticks).min(self.nester.time),
            bytes,
            paused: false,
        }
    }

    fn route(&self, communicator: u64, peer: u64) -> Option<(u32, u32)> {
        let (index, peers) = self.recording.communicators.get(&(communicator as u32))?;
        Some((*index, peers.get(to_signed(peer).try_into().ok()?)?.try_into().ok()?))
    }
}
