//! The ring's protocol under every interleaving and every stale read that `loom` can model.
//!
//! Run with `RUSTFLAGS="--cfg loom" cargo test -p kymo-format --test loom`.

#![cfg(loom)]

use std::rc::Rc;

use kymo_format::event::{Head, kind, op};
use kymo_format::ring::{AtomicU64, CONTROL_WORDS, MAX_INTERRUPTIBLE_WORDS, Mark, Ring};
use loom::cell::Cell;
use loom::thread;

struct Memory {
    control: [AtomicU64; CONTROL_WORDS],
    words: Vec<AtomicU64>,
    /// A plain twin of each word. `loom` never lets a load see a later store, as hardware may, but it does report
    /// accesses to a cell that nothing orders.
    twins: Vec<Cell<u64>>,
}

impl Memory {
    fn new(words: usize) -> Rc<Self> {
        Rc::new(Self {
            control: std::array::from_fn(|_| AtomicU64::new(0)),
            words: (0..words).map(|_| AtomicU64::new(0)).collect(),
            twins: (0..words).map(|_| Cell::new(0)).collect(),
        })
    }

    fn ring(&self) -> Ring<'_> {
        Ring::new(&self.control, &self.words)
    }

    fn twin(&self, position: u64) -> &Cell<u64> {
        &self.twins[position as usize % self.twins.len()]
    }

    /// Waits for room, then writes and publishes.
    fn append(&self, record: &[u64]) {
        let ring = self.ring();
        let head = ring.head();
        while head + record.len() as u64 > ring.room_until() {
            thread::yield_now();
        }
        (head..).zip(record).for_each(|(position, &word)| self.twin(position).set(word));
        ring.publish(ring.write(head, record[0], &record[1..]));
    }

    /// Reads and releases words as they come, until it has `total`.
    fn consume(&self, total: usize) -> Vec<u64> {
        let ring = self.ring();
        let mut words = Vec::new();
        while words.len() < total {
            let (from, end) = (ring.mark().position, ring.published());
            if from == end {
                thread::yield_now();
                continue;
            }
            for position in from..end {
                words.push(ring.read(position));
                assert_eq!(words.last(), Some(&self.twin(position).get()));
            }
            ring.release(Mark { position: end, ..Mark::default() });
        }
        words
    }
}

/// Explores `consumer` against `writer`, each on a thread of its own.
fn race(words: usize, writer: fn(&Memory), consumer: fn(&Memory)) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(3);
    model.check(move || {
        let memory = Memory::new(words);
        let shared = memory.clone();
        let other = thread::spawn(move || consumer(&shared));
        writer(&memory);
        other.join().unwrap();
    });
}

#[test]
fn each_word_is_read_once_before_its_place_is_used_again() {
    race(
        2,
        |memory| [1, 2, 3].into_iter().for_each(|word| memory.append(&[word])),
        |memory| assert_eq!(memory.consume(3), [1, 2, 3]),
    );
}

#[test]
fn a_record_that_wraps_around_arrives_whole() {
    race(
        4,
        |memory| [[1, 2, 3], [4, 5, 6]].iter().for_each(|record| memory.append(record)),
        |memory| assert_eq!(memory.consume(6), [1, 2, 3, 4, 5, 6]),
    );
}

fn mark_of(value: u64) -> Mark {
    Mark { thread: value as u32, position: value, thread_position: value, clock_ticks: value, last_ticks: value }
}

#[test]
fn a_mark_is_never_seen_torn() {
    race(
        1,
        |memory| {
            let mark = memory.ring().mark();
            assert_eq!(mark, mark_of(mark.position));
        },
        // The second release writes over the place of the mark that the ring starts with.
        |memory| (1..=2).for_each(|value| memory.ring().release(mark_of(value))),
    );
}

const INTERRUPTED: u64 = Head::named(op::BEGIN, 1).word(0);
const ASIDE: [u64; 2] = [Head::named(op::INSTANT, 2).word(0), Head::named(op::INSTANT, 3).word(0)];

/// Two signal handlers arrive between a record's store and its publication.
fn write_with_interruptions(memory: &Memory) {
    let ring = memory.ring();
    let end = ring.write(ring.head(), INTERRUPTED, &[]);
    for word in ASIDE {
        ring.publish_aside(ring.write(ring.aside_head(), word, &[]));
    }
    ring.publish(end);
    ring.join_aside();
}

#[test]
fn aside_records_follow_the_record_that_they_interrupted() {
    race(32, write_with_interruptions, |memory| {
        let ring = memory.ring();
        let (mut position, mut records) = (0, Vec::new());
        while records.len() < 3 {
            if position == ring.published() {
                thread::yield_now();
                continue;
            }
            let word = ring.read(position);
            match Head(word as u32) {
                skip if skip.kind() == Some(kind::SKIP) => position += skip.fields() as u64,
                _ => records.push(word),
            }
            position += 1;
        }
        assert_eq!(records, [INTERRUPTED, ASIDE[0], ASIDE[1]]);
        assert_eq!(position, ring.published());
    });
}

#[test]
fn whoever_sees_that_a_record_lies_aside_sees_the_record() {
    race(32, write_with_interruptions, |memory| {
        if memory.ring().has_aside() {
            assert_eq!(memory.ring().read(MAX_INTERRUPTIBLE_WORDS + 1), ASIDE[0]);
        }
    });
}
