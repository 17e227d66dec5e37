//! Scans, decodes and unpacks a database, as it is and with its frames made sound.

#![no_main]

use kymo_format::event::kind;
use kymo_format::general::General;
use kymo_format::record::{FRAME_PREFIX_BYTES, Record, header_version};
use kymo_format::scan::{Item, Scanner};
use kymo_format::unpack::{Raw, Unpacker};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    scan(input);
    scan(&kymo_fuzz::with_sound_frames(input));
});

fn scan(database: &[u8]) {
    let mut scanner = Scanner::new(database, database.len() as u64);
    let mut position = 0;
    while let Some(item) = scanner.next_item().unwrap() {
        let (offset, length) = match item {
            Item::Frame { offset, content } => {
                decode(content);
                (offset, (FRAME_PREFIX_BYTES + content.len()) as u64)
            }
            Item::Damage { offset, length } => (offset, length),
            Item::Cut { offset } => (offset, database.len() as u64 - offset),
        };
        assert_eq!(offset, position);
        position += length;
    }
    assert_eq!(position, database.len() as u64, "every byte is accounted for");
}

fn decode(content: &[u8]) {
    let version = header_version(content);
    let Ok(Some(record)) = Record::decode(content) else { return };
    match &record {
        Record::Header(header) => assert!(version.is_none_or(|version| version == header.version)),
        Record::Chunk(chunk) => {
            let mut previous = chunk.first_ticks;
            let _ = Unpacker::default().unpack(chunk, |ticks, event| {
                assert!(ticks >= previous);
                previous = ticks;
                if let Raw::Extended(kind::GENERAL, fields) = event
                    && let Ok(Some((_, arguments))) = General::decode(fields)
                {
                    assert!(arguments.map(|(_, value)| value.fields()).sum::<usize>() <= fields.len() - 2);
                }
            });
        }
        _ => {}
    }
    let again = record.to_bytes();
    assert_eq!(Record::decode(&again[FRAME_PREFIX_BYTES..]), Ok(Some(record)));
}
