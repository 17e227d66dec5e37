//! A cut or a flipped bit costs the record that it hits, and no other.

use kymo_format::record::{Note, Record};
use kymo_format::scan::Item;
use proptest::prelude::*;
use proptest::sample::Index;

use crate::support::inputs::{every_record, steps};
use crate::support::reading::items;
use crate::support::recording::Writer;
use crate::support::seeded;

/// A sound database, with where each frame starts and ends.
struct Sound {
    bytes: Vec<u8>,
    bounds: Vec<usize>,
}

impl Sound {
    fn new(bytes: Vec<u8>) -> Self {
        let offset = |item: &Item<'_>| match item {
            Item::Frame { offset, .. } => *offset as usize,
            fault => panic!("{fault:?} in a sound database"),
        };
        let bounds = items(&bytes).iter().map(offset).chain([bytes.len()]).collect();
        Self { bytes, bounds }
    }

    fn of(records: &[Record<'_>]) -> Self {
        let sound = Self::new(records.iter().flat_map(Record::to_bytes).collect());
        assert_eq!(sound.bounds.len(), records.len() + 1);
        sound
    }

    fn frame_at(&self, byte: usize) -> usize {
        self.bounds.partition_point(|&start| start <= byte) - 1
    }

    fn check_cut(&self, length: usize) {
        let whole = self.frame_at(length);
        let mut expected = items(&self.bytes);
        expected.truncate(whole);
        expected.extend((self.bounds[whole] < length).then_some(Item::Cut { offset: self.bounds[whole] as u64 }));
        assert!(items(&self.bytes[..length]) == expected, "cut at {length}");
    }

    fn check_flip(&self, bit: usize) {
        let hit = self.frame_at(bit / 8);
        let (start, end) = (self.bounds[hit] as u64, self.bounds[hit + 1] as u64);
        let mut expected = items(&self.bytes);
        expected[hit] = Item::Damage { offset: start, length: end - start };
        let mut damaged = self.bytes.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        assert!(items(&damaged) == expected, "bit {} of byte {}", bit % 8, bit / 8);
    }
}

#[test]
fn a_cut_at_any_byte_leaves_exactly_the_whole_records_before_it() {
    let sound = Sound::of(&every_record());
    (0..=sound.bytes.len()).for_each(|length| sound.check_cut(length));
}

#[test]
fn any_flipped_bit_is_reported_as_damage_to_one_record() {
    let sound = Sound::of(&every_record());
    (0..sound.bytes.len() * 8).for_each(|bit| sound.check_flip(bit));
}

#[test]
fn the_same_holds_for_records_longer_than_the_scanner_reads_ahead() {
    let note = |bytes| Record::Note(Note { text: "x".repeat(bytes).into(), fatal: false });
    let sound = Sound::of(&[note(20_000), note(140_000), note(1), note(40_000), note(1)]);
    for &start in &sound.bounds[..5] {
        for byte in [0, 3, 4, 8, 20].map(|offset| start + offset) {
            sound.check_cut(byte);
            sound.check_flip(byte * 8);
        }
    }
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn the_same_holds_among_chunks_of_random_events(steps in steps(1..100), place: Index) {
        let (mut writer, mut bytes) = (Writer::new(1, 32, 0), Vec::new());
        writer.record(&steps, &mut bytes);
        writer.flush(&mut bytes);
        let sound = Sound::new(bytes);
        sound.check_cut(place.index(sound.bytes.len()));
        sound.check_flip(place.index(sound.bytes.len() * 8));
    }
}
