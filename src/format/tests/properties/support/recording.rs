//! A stand-in for the recorder, whose flushes can be stopped at any point.

use std::sync::atomic::Ordering::Relaxed;

use kymo_format::event::{Head, kind, op};
use kymo_format::numbers::Shape;
use kymo_format::pack::Packer;
use kymo_format::ring::{AtomicU64, CONTROL_WORDS, Mark, Ring};
use kymo_format::ring_file::{PREAMBLE_WORDS, Status, first_block};

use super::inputs::{Event, Step, clock_at, header};

/// A clock reading, and the longest event of the inputs.
const LONGEST_STEP_WORDS: u64 = 4 + 7;
const PAGE_BYTES: u64 = 64;

/// One thread with its ring.
pub struct Writer {
    control: [AtomicU64; CONTROL_WORDS],
    words: Vec<AtomicU64>,
    packer: Packer,
    ticks: u64,
    clock_ticks: Option<u64>,
    /// What a reader should find.
    pub written: Vec<(u64, Event)>,
}

impl Writer {
    /// The ring starts at `position`, as one does that other threads have used before.
    pub fn new(thread: u32, ring_words: usize, position: u64) -> Self {
        let writer = Self {
            control: Default::default(),
            words: (0..ring_words).map(|_| AtomicU64::new(Head::named(op::INSTANT, 0xdead).word(0))).collect(),
            packer: Packer::default(),
            ticks: 1 << 40,
            clock_ticks: None,
            written: Vec::new(),
        };
        writer.ring().publish(position);
        writer.ring().release(Mark { thread, position, ..Mark::default() });
        writer
    }

    pub fn ring(&self) -> Ring<'_> {
        Ring::new(&self.control, &self.words)
    }

    /// Stores a step without publishing it, and returns where it ends.
    pub fn store(&mut self, mut position: u64, (gap, event): &Step) -> u64 {
        self.ticks = self.ticks.strict_add_signed(*gap);
        let offset = self.clock_ticks.and_then(|clock| u32::try_from(self.ticks.checked_sub(clock)?).ok());
        if offset.is_none() {
            let pair = clock_at(self.ticks);
            let fields = [pair.ticks, pair.monotonic_ns, pair.wall_ns];
            position = self.ring().write(position, Head::extended(kind::CLOCK, 3).word(0), &fields);
            self.clock_ticks = Some(self.ticks);
        }
        let short = short_form(event).filter(|_| gap % 4 != 3);
        let (head, fields) = match event {
            _ if let Some(fields) = &short => (Head::extended(kind::NUMBERS, 3), &fields[..]),
            Event::Begin(name) => (Head::named(op::BEGIN, *name), &[][..]),
            Event::End(name) => (Head::named(op::END, *name), &[][..]),
            Event::Instant(name) => (Head::named(op::INSTANT, *name), &[][..]),
            Event::Extended(kind, fields) => (Head::extended(*kind, fields.len()), &fields[..]),
        };
        let previous = self.written.last().map_or(0, |(ticks, _)| *ticks);
        self.written.push((self.ticks.max(previous), event.clone()));
        // Like a detail, an event without a gap reads no clock.
        self.ring().write(position, head.word(offset.filter(|_| *gap != 0).unwrap_or(0)), fields)
    }

    pub fn has_room(&self) -> bool {
        self.ring().head() + LONGEST_STEP_WORDS <= self.ring().room_until()
    }

    pub fn publish(&mut self, step: &Step) {
        let end = self.store(self.ring().head(), step);
        self.ring().publish(end);
    }

    /// Publishes each step, and flushes whenever the next might not fit.
    pub fn record(&mut self, steps: &[Step], database: &mut Vec<u8>) {
        for step in steps {
            if !self.has_room() {
                self.flush(database);
            }
            self.publish(step);
        }
    }

    /// The first half of a flush: appends one chunk, and returns what to release.
    pub fn write_chunk(&mut self, database: &mut Vec<u8>) -> Mark {
        let ring = Ring::new(&self.control, &self.words);
        let packed = self.packer.pack(ring, ring.mark(), ring.published()).unwrap();
        packed.encode(database);
        packed.mark
    }

    pub fn flush(&mut self, database: &mut Vec<u8>) {
        while self.ring().mark().position < self.ring().published() {
            let mark = self.write_chunk(database);
            self.ring().release(mark);
        }
    }
}

fn short_form(event: &Event) -> Option<[u64; 3]> {
    let (op, fields) = match event {
        Event::Extended(kind::BEGIN_WITH_ARGUMENTS, fields) => (op::BEGIN, fields),
        Event::Extended(kind::NAMED_END, fields) => (op::END, fields),
        _ => return None,
    };
    let field = |index: usize| fields.get(index).copied().unwrap_or(0);
    Shape::new(op, field(0) as u32, [field(1), field(3)]).map(|Shape(shape)| [shape, field(2), field(4)])
}

fn bytes_of(words: &[AtomicU64]) -> impl Iterator<Item = u8> {
    words.iter().flat_map(|word| word.load(Relaxed).to_ne_bytes())
}

/// The ring file of a process that dies now. Its rings must be of one size.
pub fn ring_file(writers: &[&Writer], set_status: impl FnOnce(Status<'_>)) -> Vec<u8> {
    let (geometry, mut file) = first_block(&header(), b"/trace/a.kymo", writers[0].ring().capacity(), PAGE_BYTES);
    let preamble: [AtomicU64; PREAMBLE_WORDS] =
        std::array::from_fn(|index| u64::from_ne_bytes(file.as_chunks().0[index]).into());
    set_status(Status(&preamble));
    file.splice(..PREAMBLE_WORDS * 8, bytes_of(&preamble));
    for (count, writer) in (1..).zip(writers) {
        file.extend(bytes_of(&writer.control).chain(bytes_of(&writer.words)));
        file.resize(geometry.ring_offset(count) as usize, 0);
    }
    file
}
