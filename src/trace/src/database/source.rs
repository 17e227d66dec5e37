//! Streams the threads of one recorded process, one after another.

use std::collections::BTreeMap;
use std::sync::Arc;

use kymo_format::members::Members;
use kymo_format::record::{Chunk, Record};
use kymo_format::scan::Bytes;
use kymo_format::unpack::Unpacker;

use super::clock::Clock;
use super::decode::Decoder;
use super::index::{Piece, Place};
use super::survey::{Content, Database};
use crate::consumer::{Part, Reading};
use crate::scratch::Scratch;
use crate::timeline::Timeline;
use crate::{At, Error, NameId, Process, Result, Trace};

/// What turns one process's records into the trace's events.
#[derive(Clone)]
pub struct Recording {
    pub database: Database,
    pub clock: Arc<Clock>,
    pub names: Vec<NameId>,
    /// By the process's id: the index in the trace, and the group that peers are ranks of.
    pub communicators: BTreeMap<u32, (u32, Arc<Members>)>,
    /// For each thread that recorded. The process's other threads come after these.
    pub pieces: Vec<Vec<Piece>>,
    pub gauges: Vec<Place>,
}

impl Recording {
    #[inline(always)]
    pub fn name(&self, trace: &Trace, local: u32) -> NameId {
        match self.names.get(local as usize) {
            Some(&name) if name != NameId::MAX => name,
            _ => trace.unknown_name(),
        }
    }

    /// The start and the duration of something that the program timed with `kymo_now`.
    pub fn given_span(&self, ns: u64, duration: u64) -> (u64, u64) {
        self.clock.span_from(self.database.header.origin.monotonic_ns.saturating_add(ns), duration)
    }

    pub fn chunks<'a>(&'a self, scratch: &'a Scratch) -> Chunks<'a> {
        Chunks::new(&self.database, scratch)
    }
}

pub struct Chunks<'a> {
    database: &'a Database,
    scratch: &'a Scratch,
    content: Option<Content<'a>>,
    bytes: Vec<u8>,
}

impl<'a> Chunks<'a> {
    pub fn new(database: &'a Database, scratch: &'a Scratch) -> Self {
        Self { database, scratch, content: None, bytes: Vec::new() }
    }

    pub fn load(&mut self, place: Place) -> Result<Chunk<'_>> {
        self.load_as(place, |record| if let Record::Chunk(chunk) = record { Some(chunk) } else { None })
    }

    /// For a record of another kind, which `pick` recognises.
    pub fn load_as<'b, T>(&'b mut self, place: Place, pick: impl FnOnce(Record<'b>) -> Option<T>) -> Result<T> {
        let Place { offset, length, from_ring } = place;
        self.bytes.resize(length as usize, 0);
        let source: &dyn Bytes = match &mut self.content {
            _ if from_ring => self.scratch,
            Some(content) => content,
            unopened => unopened.insert(self.database.open(self.scratch)?),
        };
        source.fill(&mut self.bytes, offset).at(&self.database.path)?;
        let picked = Record::decode(&self.bytes).ok().flatten().and_then(pick);
        picked.ok_or_else(|| Error::new(&self.database.path, "it was changed while it was read"))
    }
}

pub struct RecordedProcess(pub Recording, pub Vec<Timeline>);

impl Part for RecordedProcess {
    fn steps(&self) -> u64 {
        let bytes = |piece: &Piece| if let Piece::Chunk { place, .. } = piece { u64::from(place.length) } else { 0 };
        self.0.pieces.iter().flatten().map(bytes).chain(self.1.iter().map(|timeline| timeline.loose.rows())).sum()
    }

    fn read(&self, process: &Process, reading: &mut Reading<'_>) -> Result<()> {
        let (Self(recording, timelines), trace) = (self, reading.trace);
        let (mut chunks, mut unpacker) = (recording.chunks(&trace.scratch), Unpacker::default());
        for (thread, timeline) in trace.threads[process.threads.clone()].iter().zip(timelines) {
            timeline.read(thread, reading, |nester, is_last_pass| {
                let mut decoder = Decoder::new(trace, recording, nester);
                for piece in recording.pieces.get(thread.number as usize).into_iter().flatten() {
                    let Piece::Chunk { place, .. } = *piece else {
                        decoder.gap();
                        continue;
                    };
                    let unpacked = unpacker.unpack(
                        &chunks.load(place)?,
                        #[inline(always)]
                        |ticks, event| decoder.decode(ticks, event),
                    );
                    decoder.nester.outcome.clone()?;
                    unpacked.at(&recording.database.path)?;
                    trace.progress.advance(if is_last_pass { place.length.into() } else { 0 });
                }
                decoder.finish(timeline);
                Ok(())
            })?;
        }
        Ok(())
    }
}
