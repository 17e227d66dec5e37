//! No input makes a reader panic, or take memory out of proportion to the input's size.

use std::cell::Cell;
use std::io;

use kymo_format::event::{Head, op};
use kymo_format::fold::{Coverage, Leftovers};
use kymo_format::record::{Chunk, FRAME_PREFIX_BYTES, Header, Record, header_version};
use kymo_format::ring::Mark;
use kymo_format::ring_file::RingFile;
use kymo_format::scan::{Bytes, Item, Scanner};
use kymo_format::unpack::Unpacker;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::support::inputs::{Event, every_record, header, number, steps};
use crate::support::reading::{chunks, coverage, fold, items, unpack};
use crate::support::recording::{Writer, ring_file};
use crate::support::seeded;

/// For inputs of a few KiB. The packer takes 0.75 MiB, and serde believes an array's stated length up to 1 MiB.
const MEMORY_LIMIT: u64 = 2 << 20;

fn within_memory_limit<T>(work: impl FnOnce() -> T) -> T {
    let mut result = None;
    let peak = allocation_counter::measure(|| result = Some(work())).bytes_max;
    assert!(peak <= MEMORY_LIMIT, "{peak} bytes");
    result.unwrap()
}

/// Random bytes, with the starts of frames and the MessagePack markers that claim the most memory among them.
fn noise(pieces: usize) -> impl Strategy<Value = Vec<u8>> {
    let frame = number().prop_map(|length| [&[0x94, 0xce][..], &(length as u32).to_be_bytes(), &[0xce]].concat());
    let claim = select(&[0xc6, 0xc9, 0xdb, 0xdd, 0xdf]).prop_map(|marker| vec![marker, 0xff, 0xff, 0xff, 0xff]);
    let nest = (1..100usize).prop_map(|depth| vec![0x91; depth]);
    vec(prop_oneof![4 => vec(any::<u8>(), 0..12), 1 => frame, 1 => claim, 1 => nest], 0..pieces)
        .prop_map(|all| all.concat())
}

fn extreme_word() -> impl Strategy<Value = u64> {
    prop_oneof![number(), number().prop_map(|small| !small), (0..64u32).prop_map(|bit| 1 << bit), 0..100u64]
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn the_scanner_accounts_for_every_byte(before in noise(8), record in select(every_record()), after in noise(8)) {
        let frame = record.to_bytes();
        let bytes = [&before[..], &frame, &after].concat();
        let items = within_memory_limit(|| items(&bytes));
        let mut position = 0;
        for item in &items {
            let (offset, length) = match *item {
                Item::Frame { offset, content } => (offset, (FRAME_PREFIX_BYTES + content.len()) as u64),
                Item::Damage { offset, length } => (offset, length),
                Item::Cut { offset } => (offset, bytes.len() as u64 - offset),
            };
            prop_assert_eq!(offset, position);
            position += length;
        }
        prop_assert_eq!(position, bytes.len() as u64);
        let planted = Item::Frame { offset: before.len() as u64, content: &frame[FRAME_PREFIX_BYTES..] };
        prop_assert!(items.contains(&planted));
    }

    #[test]
    fn what_the_decoder_accepts_it_can_write_again(
        record in select(every_record()),
        place: Index,
        removed in 0..4usize,
        noise in noise(3),
    ) {
        let mut content = record.to_bytes().split_off(FRAME_PREFIX_BYTES);
        let at = place.index(content.len());
        content.splice(at..content.len().min(at + removed), noise);
        let (_, decoded) = within_memory_limit(|| (header_version(&content), Record::decode(&content)));
        if let Ok(Some(record)) = decoded {
            let again = record.to_bytes();
            prop_assert_eq!(Record::decode(&again[FRAME_PREFIX_BYTES..]), Ok(Some(record)));
        }
    }

    #[test]
    fn unpacked_time_never_runs_backwards(events in noise(12), first_ticks in extreme_word()) {
        let chunk = Chunk { thread: 1, from: 0, to: 0, first_ticks, last_ticks: 0, count: 0, kinds: 0, events: &events };
        let mut times = vec![first_ticks];
        let _ = within_memory_limit(|| Unpacker::default().unpack(&chunk, |ticks, _| times.push(ticks)));
        prop_assert!(times.is_sorted() && times.len() - 1 <= events.len() / 2);
    }

    #[test]
    fn whatever_is_folded_from_a_scribbled_ring_file_reads(
        steps in steps(0..12),
        scribbles in vec((0..3usize, any::<Index>(), extreme_word()), 1..5),
        covered in extreme_word(),
    ) {
        let mut writer = Writer::new(1, 32, 20);
        writer.record(&steps, &mut Vec::new());
        let mut file = ring_file(&[&writer], |_| {});
        let words = file.as_chunks_mut::<8>().0;
        let (control, data) = (words.len() - 64, words.len() - 32);
        for (part, place, word) in scribbles {
            let part = &[0..16, control..data, data..words.len()][part];
            words[part.start + place.index(part.len())] = word.to_ne_bytes();
        }
        let chunk = Chunk { thread: 1, from: 0, to: covered, first_ticks: 0, last_ticks: 0, count: 0, kinds: 0, events: &[] };
        for coverage in [Coverage::default(), coverage(&Record::Chunk(chunk).to_bytes())] {
            let missing = within_memory_limit(|| {
                let mut leftovers = Leftovers::default();
                let _ = leftovers.add_rings(&file[..], file.len() as u64, &header());
                leftovers.missing_records(&coverage)
            });
            for chunk in chunks(&missing) {
                prop_assert!(unpack(&chunk).len() <= 32);
            }
        }
    }

    #[test]
    fn noise_is_never_taken_for_a_ring_file(kept in 0..140usize, noise in noise(60)) {
        let file = [&ring_file(&[&Writer::new(1, 16, 0)], |_| {})[..kept], &noise].concat();
        let opened = within_memory_limit(|| RingFile::open(&file[..], file.len() as u64));
        prop_assert!(!matches!(opened, Ok(Some(_))));
    }
}

#[test]
fn a_ring_file_cut_anywhere_gives_its_whole_rings_and_says_if_one_in_use_is_cut() {
    let writer = Writer::new(1, 16, 1 << 56 | 1);
    let (one, two) = (ring_file(&[&writer], |_| {}), ring_file(&[&writer, &writer], |_| {}));
    let ring_bytes = two.len() - one.len();
    let first_ring = one.len() - ring_bytes;
    let outcomes = |bytes: &[u8], length: usize| -> Vec<bool> {
        let file = RingFile::open(bytes, length as u64).unwrap();
        file.iter().flat_map(RingFile::copies).map(|copy| copy.is_ok()).collect()
    };
    for length in 0..=two.len() {
        let in_rings = length.saturating_sub(first_ring);
        let whole = vec![true; in_rings / ring_bytes];
        let cut = (in_rings % ring_bytes != 0).then_some(false);
        assert_eq!(outcomes(&two[..length], length), [&whole, cut.as_slice()].concat(), "cut at {length}");
        assert_eq!(outcomes(&two, length), whole, "grown since it was {length} long");
    }
    let growing = [&one[..], &[0; 300]].concat();
    assert_eq!(outcomes(&growing, growing.len()), [true]);
}

/// Such a chunk would end before it starts, and so be added again by every fold.
#[test]
fn a_ring_whose_thread_position_would_wrap_around_is_a_fault() {
    let mut writer = Writer::new(1, 16, 0);
    writer.ring().release(Mark { thread: 1, thread_position: u64::MAX, ..Mark::default() });
    writer.publish(&(0, Event::Begin(1)));
    let (file, mut leftovers) = (ring_file(&[&writer], |_| {}), Leftovers::default());
    leftovers.add_rings(&file[..], file.len() as u64, &header()).unwrap();
    assert_eq!(leftovers.missing_records(&Coverage::default()), []);
    assert_eq!(leftovers.faults, ["the ring of thread 1: a ring's positions contradict each other"]);
}

#[test]
fn ticks_that_wrap_around_stand_still() {
    let (writer, ticks) = (Writer::new(1, 16, 0), u64::MAX - 5);
    let (ring, begin) = (writer.ring(), Head::named(op::BEGIN, 1));
    ring.release(Mark { thread: 1, clock_ticks: ticks, ..Mark::default() });
    ring.publish(ring.write(ring.write(0, begin.word(0), &[]), begin.word(10), &[]));
    let database = fold(&ring_file(&[&writer], |_| {}), &[]);
    let chunk = chunks(&database)[0];
    assert_eq!((chunk.last_ticks, unpack(&chunk)), (ticks, vec![(ticks, Event::Begin(1)); 2]));
}

#[test]
fn a_header_past_its_limit_is_refused_before_its_lists_are_built() {
    let frame = Record::Header(Box::new(Header { command: vec![String::new(); 1 << 20], ..header() })).to_bytes();
    let refusal = within_memory_limit(|| Record::decode(&frame[FRAME_PREFIX_BYTES..])).unwrap_err();
    assert_eq!(refusal.to_string(), "a header is past the limit of 1 MiB");
}

struct Metered {
    bytes: Vec<u8>,
    read: Cell<usize>,
}

impl Bytes for Metered {
    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.read.update(|read| read + buffer.len());
        self.bytes.fill(buffer, offset)
    }
}

#[test]
fn a_file_full_of_false_frames_is_not_read_again_for_each() {
    let false_frame = [0x94, 0xce, 0, 2, 0, 0, 0xce, 1, 2, 3, 4];
    let file = Metered { bytes: false_frame.repeat(30_000), read: Cell::new(0) };
    let length = file.bytes.len() as u64;
    let mut scanner = Scanner::new(&file, length);
    assert_eq!(scanner.next_item().unwrap(), Some(Item::Damage { offset: 0, length }));
    assert!(file.read.get() < 16 * file.bytes.len(), "{} bytes read", file.read.get());
}
