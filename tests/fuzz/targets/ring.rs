//! Folds a ring file. Whatever it holds, the records that come out must read, and a second fold must repeat none.

#![no_main]

use std::ops::Range;

use kymo_format::fold::{Coverage, Leftovers};
use kymo_format::record::{Chunk, Header, Record};
use kymo_format::ring_file::{PREAMBLE_WORDS, first_block};
use kymo_format::scan::{Item, Scanner};
use kymo_format::unpack::{Raw, Unpacker};

/// Small rings, so that short inputs wrap around.
const RING_WORDS: u64 = 64;

// The input is how far the database covers thread 1, bits to flip in the preamble, and the rings.
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&covered, input)) = input.split_first() else { return };
    let Some((flips, rings)) = input.split_first_chunk::<{ PREAMBLE_WORDS * 8 }>() else { return };
    let (geometry, mut file) = first_block(&Header::default(), b"a.kymo", RING_WORDS, 8);
    file.iter_mut().zip(flips).for_each(|(byte, flip)| *byte ^= flip);
    file.extend(rings);
    file.resize(geometry.ring_offset((rings.len() as u64).div_ceil(geometry.ring_bytes)) as usize, 0);

    let mut coverage = Coverage::default();
    let to = covered.into();
    let stored = Chunk { thread: 1, from: 0, to, first_ticks: 0, last_ticks: 0, count: 0, kinds: 0, events: &[] };
    coverage.add(&Record::Chunk(stored));
    let first = check(&fold(&file, &coverage), &mut coverage);
    for (thread, words) in check(&fold(&file, &coverage), &mut coverage) {
        assert!(first.iter().all(|(other, earlier)| *other != thread || earlier.end <= words.start));
    }
});

fn fold(file: &[u8], coverage: &Coverage) -> Vec<u8> {
    let mut leftovers = Leftovers::default();
    let _ = leftovers.add_rings(file, file.len() as u64, &Header::default());
    leftovers.missing_records(coverage)
}

/// Adds the records to `coverage`, and returns the thread and the words of each chunk.
fn check(records: &[u8], coverage: &mut Coverage) -> Vec<(u32, Range<u64>)> {
    let mut scanner = Scanner::new(records, records.len() as u64);
    let mut chunks = Vec::new();
    while let Some(item) = scanner.next_item().unwrap() {
        let Item::Frame { content, .. } = item else { panic!("{item:?}") };
        let record = Record::decode(content).unwrap().unwrap();
        coverage.add(&record);
        if let Record::Chunk(chunk) = record {
            let mut last_ticks = chunk.first_ticks;
            let each = |ticks, event: Raw<'_>| {
                assert!(!matches!(event, Raw::Extended(kind, _) if !chunk.may_hold(kind)));
                last_ticks = ticks;
            };
            Unpacker::default().unpack(&chunk, each).unwrap();
            assert_eq!(last_ticks, chunk.last_ticks);
            assert!(chunk.from < chunk.to);
            chunks.push((chunk.thread, chunk.from..chunk.to));
        }
    }
    chunks
}
