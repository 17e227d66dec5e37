//! A thread's events as ring words, which the recorder's own packer turns into chunks.

use kymo_format::Malformed;
use kymo_format::event::{Head, kind};
use kymo_format::pack::Packer;
use kymo_format::record::Record;
use kymo_format::ring::{AtomicU64, Mark, Ring};

/// Leaves room for one more event within a chunk's usual length.
const FULL_WORDS: usize = 28_000;
/// The kind of event that only says that its thread exists at its time. Readers skip it.
pub const ALIVE: u8 = 63;

pub struct Words {
    words: Vec<AtomicU64>,
    /// Where the first of `words` is.
    mark: Mark,
    clock: u64,
    /// That of the last event.
    pub time: u64,
}

impl Words {
    pub fn new(thread: u32) -> Self {
        Self { words: Vec::new(), mark: Mark { thread, ..Mark::default() }, clock: 0, time: 0 }
    }

    pub fn thread(&self) -> u32 {
        self.mark.thread
    }

    #[inline]
    pub fn put(&mut self, time: u64, head: Head) {
        self.time = time.max(self.time);
        if self.time - self.clock > u32::MAX.into() {
            self.clock = self.time;
            self.words.extend([Head::extended(kind::CLOCK, 1).word(0), self.clock].map(AtomicU64::new));
        }
        self.words.push(head.word((self.time - self.clock) as u32).into());
    }

    #[inline]
    pub fn put_extended(&mut self, time: u64, kind: u8, fields: &[u64]) {
        self.put(time, Head::extended(kind, fields.len()));
        self.words.extend(fields.iter().copied().map(AtomicU64::new));
    }

    /// Where the next word goes, counted from the thread's first.
    pub fn position(&self) -> u64 {
        self.mark.thread_position + self.words.len() as u64
    }

    /// A word that was put, unless it is packed already.
    pub fn word_mut(&mut self, position: u64) -> Option<&mut u64> {
        self.words.get_mut(position.checked_sub(self.mark.thread_position)? as usize).map(AtomicU64::get_mut)
    }

    pub fn is_full(&self) -> bool {
        self.words.len() >= FULL_WORDS
    }

    /// Appends the records of all that was put.
    pub fn pack(&mut self, packer: &mut Packer, out: &mut Vec<u8>) -> Result<(), Malformed> {
        let (end, control) = (self.words.len(), Default::default());
        self.words.resize_with(end.next_power_of_two(), AtomicU64::default);
        while self.mark.position < end as u64 {
            let packed = packer.pack(Ring::new(&control, &self.words), self.mark, end as u64)?;
            Record::Chunk(packed.chunk).encode(out);
            self.mark = packed.mark;
        }
        self.mark.position = 0;
        self.words.clear();
        Ok(())
    }
}
