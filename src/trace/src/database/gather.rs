//! A pass over the chunks that hold more than begins and ends, for what must be known before any thread is read:
//! events that are out of their thread's order, gauges, the names of threads, and the ranges of counters.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use indexmap::IndexSet;
use kymo_format::event::{kind, to_float};
use kymo_format::general::{self, General, Phase, Track};
use kymo_format::record::Record;
use kymo_format::unpack::{Raw, Unpacker};

use super::decode::loose_event;
use super::index::Piece;
use super::source::Recording;
use crate::arguments::{Arguments, Labelled, label};
use crate::cast::NewThread;
use crate::given::{GivenTracks, Key};
use crate::loose::{Gatherer, LooseEvent};
use crate::{At, Closing, CounterRange, Given, Identity, NameId, Process, Result, Trace};

/// The kinds of event that this pass is for.
pub const KINDS: [u8; 3] = [kind::COMPLETE, kind::COUNTER, kind::GENERAL];

struct Pass<'a> {
    trace: &'a Trace,
    recording: &'a Recording,
    process: &'a mut Process,
    threads: &'a mut Vec<NewThread>,
    by_tid: HashMap<i64, usize>,
    /// The ids of the threads that the program made up, which come after the real ones.
    made_up: IndexSet<Track>,
    own: Gatherer,
    others: &'a Mutex<GivenTracks>,
    counters: HashMap<NameId, CounterRange>,
}

/// Completes `threads`. Events of processes that the program made up go to `others`. Returns the counters' ranges.
pub fn gather(
    trace: &Trace,
    recording: &Recording,
    process: &mut Process,
    threads: &mut Vec<NewThread>,
    others: &Mutex<GivenTracks>,
) -> Result<HashMap<NameId, CounterRange>> {
    let by_tid = threads.iter().map(|thread| thread.tid.into()).zip(0..).collect();
    let (made_up, own, counters) = (IndexSet::new(), Gatherer::new(&trace.scratch), HashMap::new());
    let mut pass = Pass { trace, recording, process, threads, by_tid, made_up, own, others, counters };
    let (mut chunks, mut unpacker) = (recording.chunks(&trace.scratch), Unpacker::default());
    for (thread, pieces) in recording.pieces.iter().enumerate() {
        for piece in pieces {
            let Piece::Chunk { place, needs_gathering: true } = *piece else { continue };
            let mut outcome = Ok(());
            let unpacked = unpacker.unpack(&chunks.load(place)?, |ticks, event| {
                if let (Raw::Extended(kind, fields), Ok(())) = (event, &outcome) {
                    outcome = pass.add(thread, ticks, kind, fields);
                }
            });
            outcome.and(unpacked.at(&recording.database.path))?;
        }
    }
    for &place in recording.gauges.iter().filter(|_| !pass.threads.is_empty()) {
        let gauge =
            chunks.load_as(place, |record| if let Record::Gauge(gauge) = record { Some(gauge) } else { None })?;
        let name = pass.name(gauge.name);
        for (ns, value) in gauge.values {
            pass.counters.entry(name).or_default().include(value);
            pass.own.add(
                0,
                LooseEvent { value, ..LooseEvent::new(recording.clock.monotonic(ns), name, Phase::Counter) },
                &[],
            )?;
            pass.process.events = pass.process.events.saturating_add(1);
        }
    }
    let loose = pass.own.finish(pass.threads.len(), 0)?;
    pass.threads.iter_mut().zip(loose).for_each(|(thread, loose)| thread.loose = loose);
    Ok(pass.counters)
}

impl Pass<'_> {
    fn name(&self, local: u32) -> NameId {
        self.recording.name(self.trace, local)
    }

    fn add(&mut self, thread: usize, ticks: u64, kind: u8, fields: &[u64]) -> Result<()> {
        match (kind, fields) {
            (kind::COUNTER, &[name, value, ..]) => {
                self.counters.entry(self.name(name as u32)).or_default().include(to_float(value));
                Ok(())
            }
            (kind::COMPLETE, &[name, start, duration, ..]) => {
                let (start, duration) = self.recording.given_span(start, duration);
                let event = LooseEvent::new(start, self.name(name as u32), Phase::Complete);
                self.own.add(thread, LooseEvent { duration, ..event }, &[])
            }
            (kind::GENERAL, _) => match General::decode(fields).at(&self.recording.database.path)? {
                Some((event, arguments)) => self.add_general(thread, ticks, event, arguments),
                None => Ok(()),
            },
            _ => Ok(()),
        }
    }

    fn add_general(
        &mut self,
        recorder: usize,
        ticks: u64,
        general: General,
        fields: general::Arguments<'_>,
    ) -> Result<()> {
        let name = self.name(general.name);
        if general.phase == Phase::Counter {
            self.counters.entry(name).or_default().include(general.value);
        }
        let is_loose = general.is_displaced() || general.phase == Phase::Complete;
        if !is_loose && general.phase != Phase::Metadata {
            return Ok(());
        }
        let arguments = Arguments::recorded(fields, &self.trace.names, |key| self.name(key));
        let packed = arguments.as_ref().map_or(&[][..], Arguments::packed);
        // A complete region without a time ends when it is recorded.
        let (time, duration) = match general.time {
            Some(ns) => self.recording.given_span(ns, general.duration),
            None => self.recording.clock.span_until(ticks, general.duration),
        };
        let event = LooseEvent { duration, ..loose_event(&general, name, time) };

        if general.process.is_some_and(|process| process != Track::Number(self.process.pid.into())) {
            let mut others = self.others.lock().unwrap_or_else(PoisonError::into_inner);
            let [process, thread] =
                [general.process, general.thread.or(Some(Track::Number(self.threads[recorder].tid.into())))].map(
                    |track| match track {
                        None => Key::Nothing,
                        Some(Track::Number(number)) => Key::Number(number),
                        Some(Track::Name(name)) => others.text(&self.trace.names[self.name(name) as usize].text),
                    },
                );
            self.process.events = self.process.events.saturating_sub(1);
            return others.add((process, thread), event, packed);
        }
        let thread = general.thread.map_or(recorder, |thread| self.thread(recorder, thread));
        match label(&self.trace.names[name as usize].text, arguments.as_ref())
            .filter(|_| general.phase == Phase::Metadata)
        {
            Some((Labelled::Process, text)) => self.process.identity.label = Some(text),
            Some((Labelled::Thread, text)) => self.threads[thread].identity.label = Some(text),
            None => {}
        }
        if is_loose { self.own.add(thread, event, packed) } else { Ok(()) }
    }

    /// The thread with this id, which is made if the kernel gave the id to none.
    fn thread(&mut self, recorder: usize, id: Track) -> usize {
        let given = match id {
            Track::Number(tid) if tid == i64::from(self.threads[recorder].tid) => return recorder,
            Track::Number(tid) if self.by_tid.contains_key(&tid) => return self.by_tid[&tid],
            Track::Number(number) => Given::Number(number),
            Track::Name(name) => Given::Text(self.trace.names[self.name(name) as usize].text.clone()),
        };
        let (number, is_new) = self.made_up.insert_full(id);
        if is_new {
            let identity = Identity { given: Some(given), label: None };
            let closing = match self.threads[recorder].closing {
                Closing::Interrupted => Closing::Interrupted,
                _ => Closing::Unended,
            };
            self.threads.push(NewThread {
                tid: 0,
                identity,
                affinity: None,
                life: None,
                closing,
                loose: Default::default(),
            });
        }
        self.recording.pieces.len() + number
    }
}
