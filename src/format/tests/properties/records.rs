//! Records read as they were written, also when a later version has added to them.

use kymo_format::members::Members;
use kymo_format::record::{Communicator, FRAME_PREFIX_BYTES, Record, header_version};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::inputs::every_record;
use crate::support::reading::records;
use crate::support::seeded;

/// A frame put together without the encoder.
fn frame(content: &[u8]) -> Vec<u8> {
    let (length, checksum) = ((content.len() as u32).to_be_bytes(), crc32fast::hash(content).to_be_bytes());
    [&[0x94, 0xce][..], &length, &[0xce], &checksum, content].concat()
}

fn short_text(text: &str) -> Vec<u8> {
    [&[0xa0 | text.len() as u8], text.as_bytes()].concat()
}

/// The encoding of any MessagePack value.
fn value() -> impl Strategy<Value = Vec<u8>> {
    let scalars: &[&[u8]] =
        &[b"\xc0", b"\xc3", b"\x07", b"\xff", b"\xca\x3f\x80\0\0", b"\xa2hi", b"\xc4\x01\xff", b"\xd4\x05\0"];
    select(scalars).prop_map(<[u8]>::to_vec).prop_recursive(4, 16, 3, |inner| {
        let array =
            vec(inner.clone(), 0..4).prop_map(|items| [vec![0x90 | items.len() as u8], items.concat()].concat());
        let map = inner.prop_map(|item| [vec![0x81], short_text("key"), item].concat());
        prop_oneof![array, map]
    })
}

fn with_unknown_field(record: &Record<'_>, value: &[u8]) -> Vec<u8> {
    let content = record.to_bytes().split_off(FRAME_PREFIX_BYTES);
    let (kind, mut body) = content.split_at(1 + usize::from(content[0] & 0x1f));
    let fields = rmp::decode::read_map_len(&mut body).unwrap() as u8;
    frame(&[kind, &[0xde, 0, fields + 1], &short_text("added_later"), value, body].concat())
}

fn ranks() -> impl Strategy<Value = Vec<i32>> {
    let run = (prop_oneof![-1..50, any::<i32>()], prop_oneof![-3..4, any::<i32>()], 1..6).prop_map(
        |(first, stride, count): (i32, i32, i32)| {
            (0..count).map(move |step| first.wrapping_add(stride.wrapping_mul(step)))
        },
    );
    vec(run, 0..8).prop_map(|runs| runs.into_iter().flatten().collect())
}

fn communicator(members: Members) -> Vec<u8> {
    Record::Communicator(Communicator { id: 1, key: 2, members, remote: None }).to_bytes()
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn unknown_kinds_and_fields_are_skipped(value in value()) {
        let unknown_record = frame(&[short_text("added_later"), value.clone()].concat());
        let extend = |record| [with_unknown_field(record, &value), unknown_record.clone()].concat();
        let known = every_record();
        let database: Vec<u8> = known.iter().flat_map(extend).collect();
        prop_assert_eq!(records(&database), known);
    }

    #[test]
    fn members_survive_the_round_trip(ranks in ranks()) {
        let database = communicator(ranks.iter().copied().collect());
        let [Record::Communicator(read)] = &records(&database)[..] else { panic!("no communicator") };
        prop_assert_eq!(read.members.len(), ranks.len() as u64);
        prop_assert_eq!(read.members.iter().collect::<Vec<_>>(), ranks);
    }

    #[test]
    fn a_member_is_found_at_its_first_place(ranks in vec(0..40, 0..30), wanted in 0..40) {
        let expected = ranks.iter().position(|&rank| rank == wanted).map(|place| place as u32);
        prop_assert_eq!(Members::from_iter(ranks).position(wanted), expected);
    }
}

#[test]
fn every_kind_of_record_survives_the_round_trip() {
    let database: Vec<u8> = every_record().iter().flat_map(Record::to_bytes).collect();
    assert_eq!(records(&database), every_record());
}

#[test]
fn a_regular_communicator_takes_the_same_room_at_any_size() {
    assert_eq!(communicator(Members::world(60_000)).len(), communicator(Members::world(256)).len());
}

#[test]
fn the_version_of_a_header_reads_even_if_its_other_fields_have_changed() {
    let content =
        [short_text("kymo"), vec![0x82], short_text("host"), vec![7], short_text("version"), vec![2]].concat();
    assert!(Record::decode(&content).is_err());
    assert_eq!(header_version(&content), Some(2));
}
