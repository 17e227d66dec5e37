//! Turns a thread's events back into what a recorder would have stored.
//!
//! An end that the reader supplied is left out where the reader will supply it again, for the same reason.

use kymo_format::event::{ANY, Head, NO_PEER, from_float, from_signed, kind, op};
use kymo_format::general::{General, Track};
use kymo_format::pack::MAX_FIELDS;
use kymo_trace::{
    Closing, Collective, Error, Event, Given, Id, Identity, Moved, NameId, Peer, Phase, Result, Scope, Thread,
    Transfer, What,
};

use super::chunks::{ALIVE, Words};
use super::process::Database;

pub struct Encoder {
    thread: Thread,
    words: Words,
    /// The process and the thread that every event names, if the program made them up.
    made_up: Option<(Option<Track>, Option<Track>)>,
    /// When each open region began.
    begins: Vec<u64>,
    /// The begin of an MPI call waits here for its peer.
    call: Option<(u32, u64)>,
    /// Ends that the reader supplied at one time and for one reason, until it shows whether it will again.
    repairs: Vec<u32>,
    repaired: (u64, Closing),
    /// How many regions were open after the last gap, and where its count of lost begins is.
    last_gap: Option<(usize, u64)>,
    fields: Vec<u64>,
}

fn track(database: &mut Database, identity: &Identity) -> Option<Track> {
    match identity.given.as_ref()? {
        Given::Number(number) => Some(Track::Number(*number)),
        Given::Text(text) => Some(Track::Name(database.text(text.clone()))),
        Given::Nothing => None,
    }
}

impl Encoder {
    pub fn new(database: &mut Database, thread: &Thread) -> Self {
        let trace = database.trace;
        let (process, own) = (&trace.processes[thread.process].identity, &trace.thread_identities[thread.index]);
        let made_up = own.given.is_some().then(|| (track(database, process), track(database, own)));
        let words = database.carrier.take().filter(|_| made_up.is_some()).unwrap_or_else(|| {
            let mut words = database.new_thread(thread);
            words.put_extended(thread.start, ALIVE, &[]);
            words
        });
        let (begins, call, repairs, last_gap, fields) = Default::default();
        Self {
            thread: *thread,
            words,
            made_up,
            begins,
            call,
            repairs,
            repaired: (0, Closing::Recorded),
            last_gap,
            fields,
        }
    }

    pub fn add(&mut self, database: &mut Database, event: &Event) -> Result<()> {
        let is_whole = matches!(event.what, What::Complete { .. } | What::Overlap { .. });
        if !matches!(event.what, What::Peer(_)) {
            self.begin_call();
        }
        match event.what {
            What::End(_, Closing::Complete) => {}
            What::End(_, closing) if closing.is_repair() && self.made_up.is_some() => {}
            _ if is_whole || self.made_up.is_some() => self.add_general(database, event)?,
            _ => self.add_in_order(database, event)?,
        }
        if self.words.is_full() { database.store(&mut self.words) } else { Ok(()) }
    }

    fn begin_call(&mut self) {
        if let Some((name, time)) = self.call.take() {
            self.words.put(time, Head::named(op::BEGIN, name));
        }
    }

    fn write_repairs(&mut self) {
        for name in self.repairs.drain(..) {
            self.words.put(self.repaired.0, Head::named(op::END, name));
        }
    }

    /// Settles the waiting repairs by the event after them. Gives how many ends that event has to declare lost.
    fn settle_repairs(&mut self, event: &Event) -> u64 {
        match (event.what, self.repaired) {
            (_, (time, _)) if time != event.time => self.write_repairs(),
            (What::End(_, closing), (_, waiting)) if closing == waiting => {}
            (What::End(_, Closing::Recorded), (_, Closing::Crossed)) => self.repairs.clear(),
            (What::Gap, (_, Closing::Lost)) => return self.repairs.drain(..).len() as u64,
            _ => self.write_repairs(),
        }
        0
    }

    /// A gap that `hides_messages` ends the pairing of the process's messages.
    fn gap(&mut self, time: u64, lost_ends: u64, lost_begins: u64, hides_messages: bool) {
        // It has the time of the event before it.
        self.words.put_extended(time, ALIVE, &[]);
        self.words.put_extended(time, kind::LOST, &[0, lost_ends, lost_begins, (!hides_messages).into()]);
        self.last_gap = Some((self.begins.len(), self.words.position() - 2));
    }

    /// Only its end shows that a begin was lost. If its gap is out of reach by then, it gets one of its own.
    fn lose_begin(&mut self, time: u64) {
        let gap = self.last_gap.filter(|&(depth, _)| depth == self.begins.len());
        match gap.and_then(|(_, position)| self.words.word_mut(position)) {
            Some(lost_begins) => *lost_begins += 1,
            None => self.gap(time, 0, 1, false),
        }
    }

    fn add_in_order(&mut self, database: &mut Database, event: &Event) -> Result<()> {
        let lost_ends = if self.repairs.is_empty() { 0 } else { self.settle_repairs(event) };
        let (time, is_bare) = (event.time, event.arguments.is_none());
        match event.what {
            What::Begin(_) => self.begins.push(time),
            What::End(..) => _ = self.begins.pop(),
            What::OrphanEnd(_) => self.lose_begin(time),
            _ => {}
        }
        match event.what {
            What::Begin(name) if is_bare && database.trace.names[name as usize].is_mpi() => {
                self.call = Some((database.name(name), time));
            }
            What::Begin(name) if is_bare => self.words.put(time, Head::named(op::BEGIN, database.name(name))),
            What::End(name, closing) if closing.is_repair() => {
                self.repairs.push(database.name(name));
                self.repaired = (time, closing);
            }
            What::End(name, _) if is_bare => self.words.put(time, Head::named(op::END, database.name(name))),
            What::Point { name, phase: Phase::Instant, scope: Scope::Thread, id: None } if is_bare => {
                self.words.put(time, Head::named(op::INSTANT, database.name(name)));
            }
            What::Counter(name, value) if is_bare => {
                self.words.put_extended(time, kind::COUNTER, &[database.name(name).into(), from_float(value)]);
            }
            What::Peer(peer) => self.add_peer(database, peer),
            What::Send(transfer) => self.add_transfer(database, time, true, transfer),
            What::Receive(transfer) => self.add_transfer(database, time, false, transfer),
            What::Collective(Collective { communicator, sent, received, is_root }) => {
                let id = communicator.inspect(|&index| _ = database.communicator(index)).map_or(0, |index| index + 1);
                self.words.put_extended(time, kind::COLLECTIVE, &[id.into(), sent, received, is_root.into()]);
            }
            What::Repeated(calls) => self.words.put_extended(time, kind::REPEATED, &[calls]),
            What::Moved(Moved { sent, received, route }) => {
                let [communicator, peer] = database.route(route);
                self.words.put_extended(time, kind::MOVED, &[sent, received, communicator, peer]);
            }
            What::Pause => self.words.put_extended(time, kind::PAUSE, &[]),
            What::Resume => self.words.put_extended(time, kind::RESUME, &[]),
            What::Stall(waited) => self.words.put_extended(time, kind::STALL, &[waited]),
            What::BadName => self.words.put_extended(time, kind::BAD_NAME, &[]),
            What::Gap => self.gap(time, lost_ends, 0, database.process.first_gap.is_some_and(|first| first <= time)),
            _ => return self.add_general(database, event),
        }
        Ok(())
    }

    fn add_peer(&mut self, database: &mut Database, peer: Peer) {
        let Some((name, time)) = self.call.take() else { return };
        let [communicator, peer] = match peer {
            Peer::Rank(rank) => database.route(Some((0, rank))),
            Peer::Any => [0, from_signed(ANY)],
            Peer::Nobody => [0, from_signed(NO_PEER)],
            Peer::Unknown => database.route(None),
        };
        self.words.put_extended(time, kind::BEGIN_WITH_PEER, &[name.into(), communicator, peer, 0]);
    }

    fn add_transfer(&mut self, database: &mut Database, time: u64, is_send: bool, transfer: Transfer) {
        let Transfer { route, tag, order, posted, bytes, paused } = transfer;
        let ([communicator, peer], tag, order) = (database.route(route), from_signed(tag.into()), order.into());
        let earlier = self.begins.last().unwrap_or(&time).wrapping_sub(posted);
        let (kind, fields): (_, &[u64]) = match (is_send, paused) {
            (true, false) => (kind::SENT, &[bytes, communicator, peer, tag]),
            (false, false) => (kind::RECEIVED, &[bytes, communicator, peer, tag, earlier, order]),
            (true, true) => (kind::SENT_PAUSED, &[communicator, peer, tag]),
            (false, true) => (kind::RECEIVED_PAUSED, &[communicator, peer, tag, posted, order]),
        };
        self.words.put_extended(time, kind, fields);
    }

    fn add_general(&mut self, database: &mut Database, event: &Event) -> Result<()> {
        let mut new = |phase, name: NameId| General::new(phase, database.name(name));
        let mut general = match event.what {
            What::Begin(name) => new(Phase::Begin, name),
            What::End(name, _) | What::StrayEnd(name) | What::OrphanEnd(name) => new(Phase::End, name),
            What::Complete { name, duration } | What::Overlap { name, duration, .. } => {
                General { duration, time: Some(event.time), ..new(Phase::Complete, name) }
            }
            What::Counter(name, value) => General { value, ..new(Phase::Counter, name) },
            What::Point { name, phase, scope, id } => {
                let id = id.map(|id| match id {
                    Id::Number(number) => number,
                    Id::Name(name) => !u64::from(name),
                });
                General { scope, id, ..new(phase, name) }
            }
            _ => return Ok(()),
        };
        if let Some((process, thread)) = self.made_up {
            general = General { time: Some(event.time), process, thread, ..general };
        }
        self.fields.clear();
        let kind = general.encode(|field| self.fields.push(field));
        for (key, value) in event.arguments.iter().flat_map(|arguments| arguments.to_record()) {
            value.encode(database.text(key), |field| self.fields.push(field));
        }
        if self.fields.len() > MAX_FIELDS {
            return Err(Error::new(&database.path, "an event's arguments are past the limit of 32 KiB"));
        }
        // An event with a time of its own must not move the thread's.
        let time = if general.time.is_some() { self.words.time } else { event.time };
        self.words.put_extended(time, kind, &self.fields);
        Ok(())
    }

    pub fn finish(mut self, database: &mut Database) -> Result<()> {
        self.begin_call();
        if self.made_up.is_none() {
            self.end_thread(database);
        }
        database.store(&mut self.words)?;
        database.carrier = Some(self.words);
        Ok(())
    }

    fn end_thread(&mut self, database: &mut Database) {
        let (time, closing) = self.repaired;
        let (time, kind) = match closing {
            _ if self.repairs.is_empty() => (self.thread.end.min(database.process.end), kind::THREAD_END),
            Closing::Interrupted if time >= database.process.end => (time, ALIVE),
            Closing::Lost if database.lose_tail(self.words.thread()) => (time, ALIVE),
            _ => (time, kind::THREAD_END),
        };
        self.words.put_extended(time, kind, &[]);
    }
}
