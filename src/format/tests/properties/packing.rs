//! Events come out of a database as they went into a ring, and take little room on the way.

use kymo_format::event::{from_float, from_signed, kind, to_float, to_signed};
use kymo_format::pack::MAX_FIELDS;
use kymo_format::record::Record;
use proptest::collection::vec;
use proptest::prelude::*;

use crate::support::inputs::{Event, Step, clock_at, steps};
use crate::support::reading::{chunks, events, records, unpack};
use crate::support::recording::Writer;
use crate::support::seeded;

/// The size of the recorder's own rings, which hold several chunks.
const FULL_RING_WORDS: usize = 1 << 17;

fn store_all(writer: &mut Writer, steps: &[Step]) -> Vec<u8> {
    let mut database = Vec::new();
    writer.record(steps, &mut database);
    writer.flush(&mut database);
    database
}

fn is_counted(event: &Event) -> bool {
    match event {
        Event::Extended(other, _) => {
            use kind::*;
            [COUNTER, COMPLETE, BEGIN_WITH_PEER, BEGIN_WITH_ARGUMENTS, NAMED_END, GENERAL].contains(other)
        }
        _ => true,
    }
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn events_survive_the_round_trip(steps in steps(0..300), ring_bits in 4..10u32, start in 0..2000u64) {
        let mut writer = Writer::new(7, 1 << ring_bits, start);
        let database = store_all(&mut writer, &steps);
        prop_assert_eq!(events(&database, 7), writer.written);
    }

    #[test]
    fn chunks_describe_their_events_and_tile_the_threads_words(steps in steps(1..150), start in 0..100u64) {
        let mut writer = Writer::new(1, 64, start);
        let database = store_all(&mut writer, &steps);
        let mut position = 0;
        for chunk in chunks(&database) {
            let events = unpack(&chunk);
            prop_assert_eq!(chunk.from, position);
            prop_assert_eq!((chunk.first_ticks, chunk.last_ticks), (events[0].0, events[events.len() - 1].0));
            prop_assert_eq!(chunk.count, events.iter().filter(|(_, event)| is_counted(event)).count() as u64);
            for (_, event) in &events {
                if let Event::Extended(kind, _) = event {
                    prop_assert!(chunk.may_hold(*kind) || chunk.may_hold(kind::NUMBERS));
                }
            }
            position = chunk.to;
        }
        prop_assert_eq!(position, writer.ring().head() - start);
    }

    #[test]
    fn close_nested_events_take_three_bytes_a_begin_and_two_an_end(
        nests in vec(vec((0..8192i64, 1..16_384u32, 0..8192i64), 1..6), 1..20),
        few_names: bool,
    ) {
        let name = |name: u32| if few_names { name % 127 + 1 } else { name };
        let mut steps = Vec::new();
        for nest in &nests {
            steps.extend(nest.iter().map(|&(gap, id, _)| (gap, Event::Begin(name(id)))));
            steps.extend(nest.iter().rev().map(|&(_, id, gap)| (gap, Event::End(name(id)))));
        }
        let database = store_all(&mut Writer::new(1, 512, 0), &steps);
        let (bytes, regions) = (chunks(&database)[0].events.len(), steps.len() / 2);
        if few_names {
            prop_assert_eq!(bytes, regions * (3 + 2));
        }
        prop_assert!(bytes <= 3 * steps.len());
    }

    #[test]
    fn signed_and_float_fields_keep_every_bit(signed: i64, bits: u64) {
        prop_assert_eq!(to_signed(from_signed(signed)), signed);
        prop_assert_eq!(to_float(from_float(f64::from_bits(bits))).to_bits(), bits);
    }
}

#[test]
fn a_long_loop_takes_under_three_bytes_an_event_with_all_its_framing() {
    let pairs = (0..100_000).flat_map(|_| [(40, Event::Begin(2)), (40, Event::End(2))]);
    let steps: Vec<Step> = [(0, Event::Begin(1))].into_iter().chain(pairs).chain([(0, Event::End(1))]).collect();
    let mut writer = Writer::new(1, FULL_RING_WORDS, 5);
    let database = store_all(&mut writer, &steps);
    assert!(database.len() < 3 * steps.len(), "{} bytes", database.len());
    assert!(events(&database, 1) == writer.written);
}

#[test]
fn the_packers_memory_suffices_for_the_widest_and_the_deepest_chunk() {
    let widest = ((1 << 32) - 1, Event::End(kymo_format::MAX_NAME_ID));
    for step in [widest, (1, Event::Begin(16_383))] {
        // With the clock reading in front, these leave the longest event as the last to start within the chunk.
        let mut steps = vec![step; (1 << 15) - 5];
        steps.push((0, Event::Extended(200, vec![u64::MAX; MAX_FIELDS])));
        let mut writer = Writer::new(1, 2 * FULL_RING_WORDS, 0);
        let database = store_all(&mut writer, &steps);
        assert!(events(&database, 1) == writer.written);
    }
}

#[test]
fn a_chunk_follows_the_last_clock_reading_among_its_words() {
    let mut writer = Writer::new(1, 64, 0);
    let database = store_all(&mut writer, &[(0, Event::Begin(1)), (1 << 40, Event::End(1))]);
    let records = records(&database);
    assert!(matches!(records[..], [Record::Clock(pair), Record::Chunk(_)] if pair == clock_at(writer.written[1].0)));
}
