//! The recorder's tally, and the file that lets it outlive the process.
//!
//! The file starts with totals. The chunks since then follow, so that a reader can go on from where they were saved.

use std::path::PathBuf;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use kymo_format::paths;
use kymo_format::record::{Chunk, Record, Totals};
use kymo_format::totals::Tally;
use kymo_format::unpack::Unpacker;
use rustix::fs::{Mode, OFlags, fdatasync, open, rename, unlink};
use rustix::io::Result;

use crate::database::{FILE_MODE, write_all};
use crate::names;
use crate::session::Session;

/// The file is replaced once this much follows the totals, or twice their size if that is more.
const JOURNAL_BYTES: u64 = 1 << 20;

pub struct KeptTally {
    pub tally: Tally,
    unpacker: Unpacker,
    /// By ring, the thread that had it last.
    writers: Vec<u32>,
    /// How much more may be appended to the file, if there is one.
    journal_room: Option<u64>,
}

fn path(session: &Session) -> PathBuf {
    paths::totals_beside(&session.database.path)
}

impl KeptTally {
    pub fn new(empty: Totals) -> Self {
        let tally = Tally::new(empty, std::process::id());
        Self { tally, unpacker: Unpacker::default(), writers: Vec::new(), journal_room: None }
    }

    pub fn add(&mut self, session: &Session, ring: usize, chunk: &Chunk<'_>) {
        self.writers.resize(self.writers.len().max(ring + 1), 0);
        self.tally.count_rings(self.writers.len() as u32);
        // Only once no ring has a thread's events can a reader do without knowing how far they were summed.
        let previous = std::mem::replace(&mut self.writers[ring], chunk.thread);
        if previous != chunk.thread && !self.writers.contains(&previous) {
            self.tally.retire(previous);
        }
        self.tally.note(&Record::Clock(session.clock.pair()));
        self.tally.add_chunk(&mut self.unpacker, chunk, names::count());
    }

    /// Makes records that the tally has taken outlive the process.
    pub fn keep(&mut self, session: &Session, records: &[u8], room: u64) -> Result<()> {
        self.journal_room = self.journal_room.and_then(|left| left.checked_sub(records.len() as u64));
        if self.journal_room.is_none() {
            return self.save(session, room, false);
        }
        let file = open(path(session), OFlags::WRONLY | OFlags::APPEND | OFlags::CLOEXEC, Mode::empty())?;
        write_all(file, &mut &records[..])?;
        self.publish(session);
        Ok(())
    }

    /// Replaces the file by the totals so far, which should take no more than `room`.
    pub fn save(&mut self, session: &Session, room: u64, durably: bool) -> Result<()> {
        self.tally.note(&Record::Clock(session.clock.pair()));
        let record = Record::Totals(self.tally.totals(room)).to_bytes();
        let path = path(session);
        let draft = paths::totals_draft(&path);
        open(&draft, OFlags::WRONLY | OFlags::CREATE | OFlags::TRUNC | OFlags::CLOEXEC, FILE_MODE)
            .and_then(|file| {
                write_all(&file, &mut &record[..]).and_then(|()| durably.then(|| fdatasync(&file)).transpose())
            })
            .and_then(|_| rename(&draft, &path))
            .inspect_err(|_| _ = unlink(&draft))?;
        self.journal_room = Some(JOURNAL_BYTES.max(2 * record.len() as u64));
        self.publish(session);
        Ok(())
    }

    /// Tells the ring file, so that it is known what is missing should the totals file be.
    fn publish(&self, session: &Session) {
        session.rings.status.omitted().store(self.tally.head().omitted, Relaxed);
        session.rings.status.over_budget().store(1, SeqCst);
    }

    pub fn remove_file(&mut self, session: &Session) {
        if self.journal_room.take().is_some() {
            let _ = unlink(path(session));
        }
    }
}
