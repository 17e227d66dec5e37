//! Streams the threads of a run's databases. Each process is a part, and its threads come one after another.

use std::collections::BTreeMap;
use std::sync::Arc;

use kymo_format::event::kind;
use kymo_format::members::Members;
use kymo_format::record::{Chunk, Record};
use kymo_format::scan::Bytes;
use kymo_format::unpack::{Raw, Unpacker};

use super::clock::Clock;
use super::decode::Decoder;
use super::index::Piece;
use super::survey::{Content, Database};
use crate::consumer::{Deliver, Source};
use crate::sort::{Sorted, Sorter};
use crate::weave::{self, Take, Wholes};
use crate::{At, Closing, Error, NameId, Result, Thread, Trace};

pub struct Databases(pub Vec<Recording>);

/// What turns one process's records into the trace's events.
pub struct Recording {
    pub database: Database,
    pub clock: Arc<Clock>,
    pub names: Vec<NameId>,
    /// By the process's id: the index in the trace, and the group that peers are ranks of.
    pub communicators: BTreeMap<u32, (u32, Arc<Members>)>,
    pub histories: Vec<History>,
}

pub struct History {
    pub pieces: Vec<Piece>,
    /// When, and why, the regions end that are still open after the last piece.
    pub until: u64,
    pub closing: Closing,
}

impl Source for Databases {
    fn parts(&self) -> usize {
        self.0.len()
    }

    fn steps(&self) -> u64 {
        let pieces = self.0.iter().flat_map(|recording| &recording.histories).flat_map(|history| &history.pieces);
        pieces.map(|piece| if let Piece::Chunk { length, .. } = piece { u64::from(*length) } else { 0 }).sum()
    }

    fn read_part(&self, trace: &Trace, part: usize, deliver: &mut Deliver<'_>) -> Result<()> {
        let recording = &self.0[part];
        let content = recording.database.open(&trace.scratch)?;
        let mut reader = Reader {
            chunks: Chunks { trace, database: &recording.database, content, bytes: Vec::new() },
            recording,
            unpacker: Unpacker::default(),
            decoder: Decoder::new(trace, recording),
        };
        for (thread, history) in trace.threads[trace.processes[part].threads.clone()].iter().zip(&recording.histories) {
            let take = &mut |events: &[_]| deliver(thread, Some(events));
            match reader.wholes(thread, history)? {
                wholes if wholes.rows() == 0 => reader.read(thread, history, true, take)?,
                wholes => {
                    let mut first = true;
                    let read = |take: &mut Take<'_>| reader.read(thread, history, !std::mem::take(&mut first), take);
                    weave::weave(&wholes, || Sorter::new(trace), read, take)?;
                }
            }
            deliver(thread, None)?;
        }
        Ok(())
    }
}

struct Chunks<'a> {
    trace: &'a Trace,
    database: &'a Database,
    content: Content<'a>,
    bytes: Vec<u8>,
}

impl Chunks<'_> {
    fn load(&mut self, offset: u64, length: u32, from_ring: bool) -> Result<Chunk<'_>> {
        self.bytes.resize(length as usize, 0);
        let source: &dyn Bytes = if from_ring { &*self.trace.scratch } else { &self.content };
        source.fill(&mut self.bytes, offset).at(&self.database.path)?;
        match Record::decode(&self.bytes) {
            Ok(Some(Record::Chunk(chunk))) => Ok(chunk),
            _ => Err(Error::new(&self.database.path, "it was changed while it was read")),
        }
    }
}

struct Reader<'a> {
    chunks: Chunks<'a>,
    recording: &'a Recording,
    unpacker: Unpacker,
    decoder: Decoder<'a>,
}

impl Reader<'_> {
    fn wholes(&mut self, thread: &Thread, history: &History) -> Result<Wholes> {
        let Recording { database, clock, .. } = self.recording;
        let origin = database.header.origin.monotonic_ns;
        let time = |ns: u64| clock.monotonic(origin.saturating_add(ns)).clamp(thread.start, thread.end);
        let (mut sorter, mut outcome) = (Sorter::new(self.chunks.trace), Ok(()));
        for piece in &history.pieces {
            let Piece::Chunk { offset, length, from_ring, has_wholes: true } = *piece else { continue };
            let unpacked = self.unpacker.unpack(&self.chunks.load(offset, length, from_ring)?, |_, event| {
                if let (Raw::Extended(kind::COMPLETE, &[name, start, duration, ..]), Ok(())) = (event, &outcome) {
                    let name = self.decoder.name(name as u32);
                    outcome = sorter.push(weave::row(name, time(start), time(start.saturating_add(duration))));
                }
            });
            unpacked.at(&database.path)?;
        }
        outcome.map(|()| Sorted::from_iter([sorter]))
    }

    fn read(&mut self, thread: &Thread, history: &History, shows_progress: bool, take: &mut Take<'_>) -> Result<()> {
        let (decoder, mut outcome) = (&mut self.decoder, Ok(()));
        decoder.start(thread.start..=history.until);
        for piece in &history.pieces {
            let Piece::Chunk { offset, length, from_ring, .. } = *piece else {
                decoder.gap();
                continue;
            };
            let unpacked = self.unpacker.unpack(
                &self.chunks.load(offset, length, from_ring)?,
                #[inline(always)]
                |ticks, event| {
                    decoder.decode(ticks, event);
                    if decoder.has_batch() {
                        decoder.hand_over(take, &mut outcome);
                    }
                },
            );
            outcome.clone()?;
            unpacked.at(&self.recording.database.path)?;
            if shows_progress {
                self.chunks.trace.progress.advance(length.into());
            }
        }
        decoder.close_all(history.until, history.closing);
        decoder.hand_over(take, &mut outcome);
        outcome
    }
}
