//! The plainest reader of a database in memory.

use kymo_format::fold::{Coverage, Leftovers};
use kymo_format::record::{Chunk, FRAME_PREFIX_BYTES, Record};
use kymo_format::scan::{Item, Scanner};
use kymo_format::unpack::{Raw, Unpacker};

use super::inputs::{Event, header};

/// The scanner's items, borrowing from the database instead of from the scanner.
pub fn items(database: &[u8]) -> Vec<Item<'_>> {
    let mut scanner = Scanner::new(database, database.len() as u64);
    let mut items = Vec::new();
    while let Some(item) = scanner.next_item().unwrap() {
        items.push(match item {
            Item::Frame { offset, content } => {
                let original = &database[offset as usize + FRAME_PREFIX_BYTES..][..content.len()];
                assert_eq!(content, original);
                Item::Frame { offset, content: original }
            }
            Item::Damage { offset, length } => Item::Damage { offset, length },
            Item::Cut { offset } => Item::Cut { offset },
        });
    }
    items
}

/// The records of all sound frames.
pub fn records(database: &[u8]) -> Vec<Record<'_>> {
    let decode = |item| match item {
        Item::Frame { content, .. } => Record::decode(content).unwrap(),
        _ => None,
    };
    items(database).into_iter().filter_map(decode).collect()
}

pub fn chunks(database: &[u8]) -> Vec<Chunk<'_>> {
    let chunk = |record| if let Record::Chunk(chunk) = record { Some(chunk) } else { None };
    records(database).into_iter().filter_map(chunk).collect()
}

pub fn unpack(chunk: &Chunk<'_>) -> Vec<(u64, Event)> {
    let mut events = Vec::new();
    let keep = |ticks, raw: Raw<'_>| {
        let event = match raw {
            Raw::Begin(name) => Event::Begin(name),
            Raw::End(name) => Event::End(name),
            Raw::Instant(name) => Event::Instant(name),
            Raw::Extended(kind, fields) => Event::Extended(kind, fields.to_vec()),
        };
        events.push((ticks, event));
    };
    Unpacker::default().unpack(chunk, keep).unwrap();
    events
}

pub fn events(database: &[u8], thread: u32) -> Vec<(u64, Event)> {
    chunks(database).iter().filter(|chunk| chunk.thread == thread).flat_map(unpack).collect()
}

pub fn coverage(database: &[u8]) -> Coverage {
    let mut coverage = Coverage::default();
    records(database).iter().for_each(|record| coverage.add(record));
    coverage
}

/// The records that folding a sound ring file adds to a database.
pub fn fold(ring_file: &[u8], database: &[u8]) -> Vec<u8> {
    let mut leftovers = Leftovers::default();
    leftovers.add_rings(ring_file, ring_file.len() as u64, &header()).unwrap();
    let missing = leftovers.missing_records(&coverage(database));
    assert_eq!(leftovers.faults, [""; 0]);
    missing
}
