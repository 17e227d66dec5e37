//! Works out the records that a database lacks from what its process left in the ring file.
//!
//! Readers append them in memory and `kymo recover` on disk. Chunks name their words, so doing it again adds nothing.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;

use crate::pack::{Packed, Packer};
use crate::paths;
use crate::record::{ClockPair, Header, Loss, Note, Record, Totals};
use crate::ring_file::{RingCopy, RingFile};
use crate::scan::{Bytes, Item, Scanner};
use crate::totals::Tally;
use crate::unpack::Unpacker;

/// Ids are dense. One that is further than this past the others is false, and must not decide the size of a table.
const LONGEST_NAME_GAP: u32 = 1 << 12;

/// What a database already holds.
#[derive(Default)]
pub struct Coverage {
    /// For each thread, the end of its last chunk and the most that it is known to have lost.
    threads: HashMap<u32, (u64, u64)>,
    /// The events that are in the latest totals alone, and the ticks of those totals.
    totals: (u64, u64),
    last_name: u32,
    failed: bool,
    ended: bool,
}

impl Coverage {
    pub fn add(&mut self, record: &Record<'_>) {
        match record {
            Record::Chunk(chunk) => {
                let (covered, _) = self.threads.entry(chunk.thread).or_default();
                *covered = chunk.to.max(*covered);
            }
            Record::Loss(loss) => {
                let (_, lost) = self.threads.entry(loss.thread).or_default();
                *lost = loss.total.max(*lost);
            }
            Record::Totals(totals) => self.totals = self.totals.max((totals.omitted, totals.until.ticks)),
            Record::Name(name) if name.id.saturating_sub(self.last_name) <= LONGEST_NAME_GAP => {
                self.last_name = self.last_name.max(name.id);
            }
            Record::Note(note) => self.failed |= note.fatal,
            Record::End(_) => self.ended = true,
            _ => {}
        }
    }

    fn thread(&self, id: u32) -> (u64, u64) {
        self.threads.get(&id).copied().unwrap_or_default()
    }
}

/// A snapshot of all that a process keeps outside its database. Take it before reading the database.
#[derive(Default)]
pub struct Leftovers {
    rings: Vec<RingCopy>,
    /// The saved totals, and the records that followed them.
    totals: Option<(Totals, Vec<u8>)>,
    pid: u32,
    failure: i32,
    lost: u64,
    over_budget: bool,
    omitted: u64,
    end: Option<ClockPair>,
    /// The files that it was taken from.
    pub files: Vec<PathBuf>,
    /// Whether a ring file was among them.
    pub has_rings: bool,
    /// For the caller to set: the process may still run, so what its totals lack is not lost.
    pub may_grow: bool,
    /// What could not be read.
    pub faults: Vec<String>,
}

impl Leftovers {
    pub fn of(database: &Path, header: &Header) -> Self {
        let mut leftovers = Self { pid: header.owner.pid, ..Self::default() };
        for path in paths::rings(database, header) {
            let read = File::open(&path).and_then(|file| leftovers.add_rings(&file, file.metadata()?.len(), header));
            leftovers.has_rings |= leftovers.account_for(path, read);
        }
        let path = paths::totals_beside(database);
        let read = fs::read(&path).and_then(|bytes| leftovers.add_totals(&bytes));
        leftovers.account_for(path, read);
        leftovers
    }

    fn account_for(&mut self, path: PathBuf, read: io::Result<()>) -> bool {
        match &read {
            Ok(()) => self.files.push(path),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => self.faults.push(format!("{}: {error}", path.display())),
        }
        read.is_ok()
    }

    pub fn add_rings<B: Bytes + ?Sized>(&mut self, source: &B, length: u64, header: &Header) -> io::Result<()> {
        let Some(file) = RingFile::open(source, length)? else { return Ok(()) };
        if file.header.owner != header.owner || file.header.started != header.started {
            return Err(io::Error::other("it belongs to another process"));
        }
        let status = file.status();
        self.failure = status.failure().load(Relaxed) as i32;
        self.lost = status.lost().load(Relaxed);
        self.over_budget = status.over_budget().load(Relaxed) != 0;
        self.omitted = status.omitted().load(Relaxed);
        self.end = status.end();
        self.rings.clear();
        for copy in file.copies() {
            let copy = copy?;
            if copy.lost > 0 || copy.ring().head() > copy.mark.position {
                self.rings.push(copy);
            }
        }
        Ok(())
    }

    fn add_totals(&mut self, bytes: &[u8]) -> io::Result<()> {
        let mut scanner = Scanner::new(bytes, bytes.len() as u64);
        if let Some(Item::Frame { content, .. }) = scanner.next_item()?
            && let Ok(Some(Record::Totals(totals))) = Record::decode(content)
        {
            self.totals = Some((totals, bytes[scanner.position() as usize..].to_vec()));
            return Ok(());
        }
        Err(io::Error::other("it is damaged"))
    }

    /// The saved totals, brought up to date with the chunks that followed them and with the rings.
    fn latest_totals(&mut self, last_name: u32) -> Option<Totals> {
        let (mut saved, journal) = self.totals.take()?;
        saved.rename(|name| if name <= last_name { name } else { 0 });
        let has_retired = |thread: u32, head: &Totals| thread <= head.threads && head.threads > head.rings;
        let (mut tally, mut unpacker) = (Tally::new(saved, self.pid), Unpacker::default());
        let mut last_ticks = 0;
        let mut add = |tally: &mut Tally, record: Record<'_>| match record {
            Record::Chunk(chunk) => {
                tally.add_chunk(&mut unpacker, &chunk, last_name);
                tally.omit(&chunk, record.to_bytes().len() as u64);
                last_ticks = chunk.last_ticks.max(last_ticks);
            }
            _ => _ = tally.note(&record),
        };
        let mut scanner = Scanner::new(&journal[..], journal.len() as u64);
        while let Ok(Some(item)) = scanner.next_item() {
            match item {
                Item::Frame { content, .. } if let Ok(Some(record)) = Record::decode(content) => {
                    add(&mut tally, record)
                }
                Item::Damage { .. } => self.faults.push("a part of its totals file is damaged".into()),
                _ => {}
            }
        }
        let mut packer = None;
        for copy in &self.rings {
            let (thread, covered) = (copy.mark.thread, tally.position(copy.mark.thread));
            // Since its ring was copied, a thread of a running process may have ended and been summed with others.
            if self.may_grow && covered.is_none() && has_retired(thread, tally.head()) {
                continue;
            }
            let store = |packed: Packed<'_>| {
                let records = packed.clock.map(Record::Clock).into_iter().chain([Record::Chunk(packed.chunk)]);
                records.for_each(|record| add(&mut tally, record));
            };
            if let Err(fault) = fold_ring(packer.get_or_insert_default(), copy, covered.unwrap_or(0), store) {
                self.faults.push(format!("the ring of thread {thread}: {fault}"));
            }
        }
        tally.extrapolate(last_ticks);
        Some(tally.last_totals(u64::MAX, false))
    }

    /// The records to append to a database that holds `coverage`.
    pub fn missing_records(&mut self, coverage: &Coverage) -> Vec<u8> {
        let mut out = Vec::new();
        let mut packer = None;
        let mut omitted = self.omitted;
        let totals = self.latest_totals(coverage.last_name);
        for copy in self.rings.iter().filter(|_| totals.is_none()) {
            let (covered, _) = coverage.thread(copy.mark.thread);
            let store = |packed: Packed<'_>| match self.over_budget {
                true => omitted = omitted.saturating_add(packed.chunk.count),
                false => packed.encode(&mut out),
            };
            if let Err(fault) = fold_ring(packer.get_or_insert_default(), copy, covered, store) {
                self.faults.push(format!("the ring of thread {}: {fault}", copy.mark.thread));
            }
        }
        // If the totals file is gone or damaged, events are in neither the timeline nor the profile.
        let in_totals = totals.as_ref().map_or(0, |totals| totals.omitted).max(coverage.totals.0);
        let in_neither = if self.over_budget && !self.may_grow { omitted.saturating_sub(in_totals) } else { 0 };
        let of_no_ring = self.lost.saturating_add(in_neither);
        for (thread, total) in self.rings.iter().map(|copy| (copy.mark.thread, copy.lost)).chain([(0, of_no_ring)]) {
            if total > coverage.thread(thread).1 {
                Record::Loss(Loss { thread, total }).encode(&mut out);
            }
        }
        if let Some(totals) = totals.filter(|totals| (totals.omitted, totals.until.ticks) > coverage.totals) {
            Record::Totals(totals).encode(&mut out);
        }
        if self.failure != 0 && !coverage.failed {
            let text = format!("recording stopped early: {}", io::Error::from_raw_os_error(self.failure));
            Record::Note(Note { text: text.into(), fatal: true }).encode(&mut out);
        }
        if let Some(end) = self.end.filter(|_| !coverage.ended) {
            Record::End(end).encode(&mut out);
        }
        out
    }
}

fn fold_ring(
    packer: &mut Packer,
    copy: &RingCopy,
    covered: u64,
    mut store: impl FnMut(Packed<'_>),
) -> Result<(), crate::Malformed> {
    let (ring, mut mark) = (copy.ring(), copy.mark);
    let end = ring.head();
    // A chunk may have been written but not released. Packing it again only brings the mark past it.
    let stored = end.min(mark.position.saturating_add(covered.saturating_sub(mark.thread_position)));
    while mark.position < stored {
        mark = packer.pack(ring, mark, stored)?.mark;
    }
    while mark.position < end {
        let packed = packer.pack(ring, mark, end)?;
        mark = packed.mark;
        store(packed);
    }
    Ok(())
}
