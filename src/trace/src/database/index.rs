//! One pass over a database and over what its process left unflushed: all but the events, and where those are.

use std::collections::BTreeMap;
use std::path::PathBuf;

use kymo_format::MAX_RANKS;
use kymo_format::event::kind;
use kymo_format::fold::{Coverage, Leftovers};
use kymo_format::measurement::Measurement;
use kymo_format::memory::Memory;
use kymo_format::owner::Liveness;
use kymo_format::record::{Affinity, Chunk, FRAME_PREFIX_BYTES, Record, Totals};
use kymo_format::samples::{KERNEL_FACT, METHOD_FACT, Stacks, Taken};
use kymo_format::scan::{Bytes, Item, Scanner};
use kymo_format::unpack::{Raw, Unpacker};

use super::clock::Readings;
use super::definitions::Definitions;
use super::digest::{Digest, INDEXED_KINDS};
use super::gather;
use super::survey::{self, Content, Database};
use crate::samples::Amount;
use crate::scratch::Scratch;
use crate::{At, Communicator, Error, Progress, Result};

/// More than any chunk that the recorder writes.
const LONGEST_SALVAGE: u64 = 1 << 20;
/// A list of more says nothing new.
const MOST_SENTENCES: usize = 16;

/// Where the content of a frame is: in the database, or in the scratch file if it came from a ring.
#[derive(Clone, Copy)]
pub struct Place {
    pub offset: u64,
    pub length: u32,
    pub from_ring: bool,
}

/// A stretch of a thread's history.
#[derive(Clone, Copy)]
pub enum Piece {
    Chunk { place: Place, needs_gathering: bool },
    Gap,
}

#[derive(Default)]
pub struct ThreadIndex {
    pub tid: u32,
    pub affinity: Option<Affinity>,
    pub pieces: Vec<Piece>,
    /// The end of the ring words that the pieces stand for.
    covered: u64,
    /// The end of the last damaged chunk whose events could be counted.
    counted_until: u64,
    pub first_ticks: Option<u64>,
    pub last_ticks: u64,
    pub has_ended: bool,
    /// All that the recorder lost, and how much of that came before an event that it kept.
    pub lost: u64,
    pub lost_in_gaps: u64,
}

pub struct Index {
    pub database: Database,
    pub liveness: Liveness,
    pub leftover_files: Vec<PathBuf>,
    /// Whether its rings were found, or had been folded in before.
    pub has_rings: bool,
    pub died_ns: Option<u64>,
    /// The probe defines a function's name at its first call.
    pub called_init: bool,
    pub called_finalize: bool,
    /// The process's ids, each with its number in the [`Definitions`].
    pub names: Vec<(u32, u32)>,
    /// The process's name ids, each with a file and a line.
    pub locations: Vec<(u32, String, u32)>,
    /// By the process's id: the key and the groups.
    pub communicators: BTreeMap<u32, (u64, Communicator)>,
    pub threads: BTreeMap<u32, ThreadIndex>,
    pub readings: Readings,
    pub last_ticks: u64,
    pub has_ended: bool,
    /// The ticks of each pause (true) and resumption.
    pub switches: Vec<(u64, bool)>,
    pub events: u64,
    /// Those of no thread, and those in damaged chunks.
    pub lost_without_ring: u64,
    pub lost_to_damage: u64,
    pub first_gap_ticks: Option<u64>,
    pub damage: Vec<String>,
    pub notes: Vec<String>,
    pub has_failed: bool,
    pub totals: Option<Totals>,
    pub measurement: Option<Measurement>,
    pub facts: BTreeMap<String, String>,
    /// The process's ids of the functions that it throttled.
    pub throttled: Vec<u32>,
    pub stacks: Stacks,
    /// By the kernel's id for the thread, and the recorder's or 0.
    pub samples: BTreeMap<(u32, u32), SampleIndex>,
    pub unsampled_kernel_ns: u64,
    pub gauges: Vec<Place>,
    pub memory: Option<Memory>,
    coverage: Coverage,
}

#[derive(Default)]
pub struct SampleIndex {
    pub places: Vec<Place>,
    pub total: Amount,
    pub lost: u64,
    /// The first and the last, on the monotonic clock.
    pub times: Option<(u64, u64)>,
}

impl Index {
    pub fn of(
        database: Database,
        definitions: &Definitions,
        scratch: &Scratch,
        progress: &dyn Progress,
    ) -> Result<Self> {
        // In this order, nothing that a running process publishes can fall between the rings and the database.
        let liveness = database.header.owner.liveness();
        let mut leftovers = database.leftovers(scratch)?;
        leftovers.may_grow = liveness != Liveness::Dead;
        let content = database.open(scratch)?;
        let mut index = Self::new(database, liveness, &leftovers);
        index.scan(&content, None, definitions, progress)?;
        let missing = leftovers.missing_records(&std::mem::take(&mut index.coverage));
        if !missing.is_empty() {
            let place = scratch.append(&missing)?;
            index.scan(&Content::Unpacked(scratch, place.clone()), Some(place.start), definitions, &crate::Silent)?;
        }
        leftovers.faults.into_iter().for_each(|fault| add_sentence(&mut index.damage, fault));
        Ok(index)
    }

    pub fn of_digest(
        database: Database,
        digest: Digest,
        definitions: &Definitions,
        progress: &dyn Progress,
    ) -> Result<Self> {
        progress.advance(database.length);
        let mut index = Self::new(database, Liveness::Dead, &Leftovers::default());
        for (offset, length, content) in digest.0 {
            let place = Place { offset: offset + FRAME_PREFIX_BYTES as u64, length, from_ring: false };
            let record = Record::decode(&content).at(&index.database.path)?;
            record.map_or(Ok(()), |record| index.add(record, place, definitions))?;
        }
        Ok(index)
    }

    fn new(database: Database, liveness: Liveness, leftovers: &Leftovers) -> Self {
        let mut readings = Readings::default();
        let (origin, started) = (database.header.origin, database.header.started);
        [origin, started].iter().for_each(|pair| readings.add(pair.ticks, pair.monotonic_ns));
        Self {
            facts: [("kymo".into(), database.header.recorder.clone())].into(),
            measurement: None,
            database,
            liveness,
            leftover_files: leftovers.files.clone(),
            has_rings: leftovers.has_rings,
            died_ns: None,
            called_init: false,
            called_finalize: false,
            names: Vec::new(),
            locations: Vec::new(),
            communicators: BTreeMap::new(),
            threads: BTreeMap::new(),
            readings,
            last_ticks: started.ticks,
            has_ended: false,
            switches: Vec::new(),
            events: 0,
            lost_without_ring: 0,
            lost_to_damage: 0,
            first_gap_ticks: None,
            damage: Vec::new(),
            notes: Vec::new(),
            has_failed: false,
            totals: None,
            throttled: Vec::new(),
            stacks: Stacks::default(),
            samples: BTreeMap::new(),
            unsampled_kernel_ns: 0,
            gauges: Vec::new(),
            memory: None,
            coverage: Coverage::default(),
        }
    }

    fn scan(
        &mut self,
        content: &Content<'_>,
        in_scratch: Option<u64>,
        definitions: &Definitions,
        progress: &dyn Progress,
    ) -> Result<()> {
        let path = self.database.path.clone();
        let mut scanner = Scanner::new(content, content.length().at(&path)?);
        let mut reported = 0;
        while let Some(item) = scanner.next_item().at(&path)? {
            match item {
                Item::Frame { offset, content } => match Record::decode(content) {
                    Ok(Some(record)) => {
                        self.coverage.add(&record);
                        let offset = in_scratch.unwrap_or(0) + offset + FRAME_PREFIX_BYTES as u64;
                        let place = Place { offset, length: content.len() as u32, from_ring: in_scratch.is_some() };
                        self.add(record, place, definitions)?;
                    }
                    Ok(None) => {}
                    Err(fault) => {
                        add_sentence(&mut self.damage, format!("{}: {fault} at byte {offset}", path.display()))
                    }
                },
                Item::Damage { offset, length } => {
                    let sentence = format!("{}: {length} bytes from byte {offset} are damaged", path.display());
                    add_sentence(&mut self.damage, sentence);
                    self.count_damaged_chunk(content, offset, length);
                }
                Item::Cut { .. } => {}
            }
            progress.advance(scanner.position() - std::mem::replace(&mut reported, scanner.position()));
        }
        Ok(())
    }

    fn add(&mut self, record: Record<'_>, place: Place, definitions: &Definitions) -> Result<()> {
        self.has_ended |= matches!(record, Record::End(_));
        match record {
            Record::Header(_) => {}
            Record::Measurement(measurement) => self.measurement = Some(measurement),
            Record::Fact(fact) if fact.key == KERNEL_FACT => self.unsampled_kernel_ns = fact.text.parse().unwrap_or(0),
            Record::Fact(fact) => _ = self.facts.insert(fact.key.into(), fact.text.into()),
            Record::Symbol(symbol) => definitions.symbol(symbol),
            Record::Location(at) => self.locations.push((at.name, at.file.into(), at.line)),
            Record::Name(name) => {
                self.called_init |= name.category == "mpi" && matches!(&*name.text, "MPI_Init" | "MPI_Init_thread");
                self.called_finalize |= name.category == "mpi" && name.text == "MPI_Finalize";
                self.names.push((name.id, definitions.name(name)));
            }
            Record::Folded(folded) => (self.has_rings, self.died_ns) = (true, folded.died_ns),
            Record::Thread(thread) => self.threads.entry(thread.id).or_default().tid = thread.tid,
            Record::Affinity(affinity) => {
                self.threads.entry(affinity.thread).and_modify(|thread| thread.affinity = Some(affinity));
            }
            Record::Clock(pair) | Record::End(pair) => self.add_reading(pair.ticks, pair.monotonic_ns),
            Record::Chunk(chunk) => self.add_chunk(&chunk, place),
            Record::Rank(rank) => {
                survey::check_rank(&self.database.path, rank)?;
                self.database.rank = Some(rank);
            }
            Record::Communicator(defined) => {
                if defined.remote.iter().chain([&defined.members]).any(|group| group.len() > MAX_RANKS.into()) {
                    let cause = format!("it has a communicator past the limit of {MAX_RANKS} ranks");
                    return Err(Error::new(&self.database.path, cause));
                }
                let members = definitions.group(defined.members);
                let remote = defined.remote.map(|remote| definitions.group(remote));
                self.communicators.insert(defined.id, (defined.key, Communicator { members, remote }));
            }
            Record::Loss(loss) => {
                let lost = match loss.thread {
                    0 => &mut self.lost_without_ring,
                    thread => &mut self.threads.entry(thread).or_default().lost,
                };
                *lost = loss.total.max(*lost);
            }
            Record::Note(note) => {
                self.has_failed |= note.fatal;
                add_sentence(&mut self.notes, note.text.into());
            }
            Record::Throttled(throttled) => self.throttled.push(throttled.name),
            Record::Stacks(mut defined) => {
                self.stacks.modules.append(&mut defined.modules);
                self.stacks.stacks.append(&mut defined.stacks);
            }
            Record::Samples(samples) => {
                let run = self.samples.entry((samples.tid, samples.thread)).or_default();
                run.places.push(place);
                run.lost = run.lost.saturating_add(samples.lost);
                for Taken { time, weight, .. } in samples.taken() {
                    run.total += Amount { samples: 1, weight };
                    run.times = Some(run.times.map_or((time, time), |(first, last)| (first.min(time), last.max(time))));
                }
            }
            Record::Gauge(_) => self.gauges.push(place),
            Record::Memory(memory) => self.memory = Some(memory),
            Record::Totals(totals) => {
                self.add_reading(totals.until.ticks, totals.until.monotonic_ns);
                self.totals = Some(totals);
            }
        }
        Ok(())
    }

    pub fn has_events(&self) -> bool {
        !self.threads.is_empty() || self.totals.as_ref().is_some_and(|totals| totals.threads > 0)
    }

    /// Whether the process would have left no trace if it had not been sampled.
    pub fn has_only_samples(&self) -> bool {
        self.facts.contains_key(METHOD_FACT)
            && !self.has_events()
            && self.database.rank.is_none()
            && self.memory.is_none()
    }

    fn add_reading(&mut self, ticks: u64, ns: u64) {
        self.readings.add(ticks, ns);
        self.last_ticks = self.last_ticks.max(ticks);
    }

    fn add_gap(&mut self, thread: u32, events: u64) {
        let thread = self.threads.entry(thread).or_default();
        thread.pieces.push(Piece::Gap);
        self.first_gap_ticks = Some(self.first_gap_ticks.unwrap_or(u64::MAX).min(thread.last_ticks));
        self.lost_to_damage = self.lost_to_damage.saturating_add(events);
    }

    /// A damaged chunk's events are not to be trusted, but it can usually still say whose they were, and how many.
    fn count_damaged_chunk(&mut self, content: &Content<'_>, offset: u64, length: u64) {
        let mut bytes = vec![0; length.min(LONGEST_SALVAGE) as usize];
        if content.fill(&mut bytes, offset).is_ok()
            && let Some(Ok(Some(Record::Chunk(chunk)))) = bytes.get(FRAME_PREFIX_BYTES..).map(Record::decode)
            && self.threads.get(&chunk.thread).is_some_and(|thread| thread.covered == chunk.from)
            && chunk.count <= chunk.to.saturating_sub(chunk.from).min(length)
        {
            self.add_gap(chunk.thread, chunk.count);
            self.threads.entry(chunk.thread).or_default().counted_until = chunk.to;
        }
    }

    fn add_chunk(&mut self, chunk: &Chunk<'_>, place: Place) {
        let thread = self.threads.entry(chunk.thread).or_default();
        if chunk.from < thread.covered {
            return;
        }
        // Most events take one word.
        if let words @ 1.. = chunk.from.saturating_sub(thread.covered.max(thread.counted_until)) {
            self.add_gap(chunk.thread, words);
            let sentence = format!("{}: up to {words} events of one thread are missing", self.database.path.display());
            add_sentence(&mut self.damage, sentence);
        }
        let thread = self.threads.entry(chunk.thread).or_default();
        let mut previous_ticks = thread.last_ticks;
        thread.covered = chunk.to;
        if chunk.events.is_empty() {
            return;
        }
        let holds_any = |kinds: [u8; 3]| kinds.iter().any(|&kind| chunk.may_hold(kind));
        thread.pieces.push(Piece::Chunk { place, needs_gathering: holds_any(gather::KINDS) });
        thread.first_ticks.get_or_insert(chunk.first_ticks);
        thread.last_ticks = thread.last_ticks.max(chunk.last_ticks);
        thread.has_ended |= chunk.may_hold(kind::THREAD_END);
        self.last_ticks = self.last_ticks.max(chunk.last_ticks);
        self.events = self.events.saturating_add(chunk.count);

        if !holds_any(INDEXED_KINDS) {
            return;
        }
        // A fault is reported when the events are read.
        let _ = Unpacker::default().unpack(chunk, |ticks, event| {
            match event {
                Raw::Extended(switch @ (kind::PAUSE | kind::RESUME), _) => {
                    self.switches.push((ticks, switch == kind::PAUSE));
                }
                Raw::Extended(kind::LOST, &[total, _, _, ref was_refused @ ..]) => {
                    (thread.lost, thread.lost_in_gaps) = (thread.lost.max(total), total);
                    if was_refused.first() != Some(&1) {
                        self.first_gap_ticks = Some(self.first_gap_ticks.unwrap_or(u64::MAX).min(previous_ticks));
                    }
                }
                _ => {}
            }
            previous_ticks = ticks;
        });
    }
}

fn add_sentence(sentences: &mut Vec<String>, sentence: String) {
    match sentences.len() {
        ..MOST_SENTENCES => sentences.push(sentence),
        MOST_SENTENCES => sentences.push("there is more of the same kind".into()),
        _ => {}
    }
}
