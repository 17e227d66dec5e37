//! DASF's file: bodies, framing, and reading past damage.

use std::borrow::Cow;
use std::io::Read;

use kymo_format::dasf::{Event, Id, Item, MAX_BODY_BYTES, Reader, check, frame, prefix_bytes};
use kymo_format::general::{Phase, Scope};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::support::seeded;

fn packed(value: impl serde::Serialize) -> Vec<u8> {
    rmp_serde::to_vec(&value).unwrap()
}

fn container(marker: u8, count: usize, content: Vec<Vec<u8>>) -> Vec<u8> {
    [vec![marker | count as u8], content.concat()].concat()
}

fn map_of(value: impl Strategy<Value = Vec<u8>>) -> impl Strategy<Value = Vec<u8>> {
    let entry = ("(kymo\\.){0,2}(phase|id|value|é)", value).prop_map(|(key, value)| [packed(key), value].concat());
    vec(entry, 1..4).prop_map(|entries| container(0x80, entries.len(), entries))
}

fn values() -> impl Strategy<Value = Vec<u8>> {
    let scalar = prop_oneof![
        any::<Option<bool>>().prop_map(packed),
        any::<i64>().prop_map(packed),
        any::<f32>().prop_map(packed),
        ".{0,40}".prop_map(packed),
    ];
    scalar.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![vec(inner.clone(), 0..4).prop_map(|items| container(0x90, items.len(), items)), map_of(inner)]
    })
}

fn plain(name: &str) -> Event<'_> {
    Event {
        name: name.into(),
        phase: Phase::Instant,
        scope: Scope::Global,
        id: None,
        time_ns: 1_500_000_000,
        duration_ns: 0,
        value: 0.0,
        process: Id::Number(0),
        thread: Id::Number(0),
        arguments: Cow::Borrowed(&[]),
    }
}

fn events() -> impl Strategy<Value = Event<'static>> {
    const EXACT_NS: i64 = 97 * 86_400 * 1_000_000_000;
    let id = || {
        prop_oneof![Just(Id::Nil), any::<i64>().prop_map(Id::Number), ".{0,9}".prop_map(|text| Id::Text(text.into()))]
    };
    let kind = (select(&Phase::ALL[..]), select(&Scope::ALL[..]), any::<Option<u64>>());
    let amounts = (-EXACT_NS..EXACT_NS, 0..EXACT_NS as u64, any::<f64>());
    let arguments = prop_oneof![Just(Vec::new()), map_of(values())];
    (".{0,40}", kind, amounts, id(), id(), arguments).prop_map(
        |(name, (phase, scope, id), (time_ns, duration_ns, value), process, thread, arguments)| Event {
            name: name.into(),
            phase,
            scope: if matches!(phase, Phase::Complete | Phase::Begin | Phase::End) { Scope::Thread } else { scope },
            id,
            time_ns,
            duration_ns: if phase == Phase::Complete { duration_ns } else { 0 },
            value: if phase == Phase::Counter { value } else { 0.0 },
            process,
            thread,
            arguments: arguments.into(),
        },
    )
}

fn body(event: &Event<'_>) -> Vec<u8> {
    let mut body = Vec::new();
    event.encode(&mut body);
    body
}

fn framed(body: &[u8], width: usize) -> Vec<u8> {
    let mut record = Vec::new();
    frame(body, width, &mut record).unwrap();
    record
}

#[derive(Clone, Debug, PartialEq)]
enum Part {
    Record(u64, Vec<u8>),
    Damage(u64, u64),
    Cut(u64),
}

fn parts(mut reader: Reader<impl Read>) -> Vec<Part> {
    let mut parts = Vec::new();
    while let Some(item) = reader.next_item().unwrap() {
        parts.push(match item {
            Item::Record { offset, body } => Part::Record(offset, body.to_vec()),
            Item::Damage { offset, length } => Part::Damage(offset, length),
            Item::Cut { offset } => Part::Cut(offset),
        });
    }
    parts
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn every_event_comes_back(event in events()) {
        let body = body(&event);
        prop_assert_eq!(check(&body), Ok(()));
        prop_assert_eq!(Event::decode(&body).unwrap(), event);
    }

    #[test]
    fn any_arguments_give_a_record_that_dasf_accepts(arguments in vec(any::<u8>(), 0..12)) {
        let body = body(&Event { arguments: arguments.into(), ..plain("a") });
        prop_assert_eq!(check(&body), Ok(()));
    }

    #[test]
    fn a_cut_record_hides_no_other(
        events in vec(events(), 3..6), width in select(&[2, 3, 4, 8, 16][..]), victim: Index, kept: Index
    ) {
        let (mut file, mut expected) = (Vec::new(), Vec::new());
        for (index, body) in events.iter().map(body).enumerate() {
            let (offset, mut record) = (file.len() as u64, framed(&body, width));
            if index == victim.index(events.len()) {
                record.truncate(1 + kept.index(record.len() - 1));
                let is_last = index + 1 == events.len();
                expected.push(if is_last { Part::Cut(offset) } else { Part::Damage(offset, record.len() as u64) });
            } else {
                expected.push(Part::Record(offset, body));
            }
            file.extend(record);
        }
        prop_assert_eq!(parts(Reader::with_width(&file[..], width)), expected);
        // A cut first record can't be told from a foreign file unless its length begins with a zero.
        if file[0] == 0 {
            prop_assert_eq!(prefix_bytes(&file), Some(width));
        }
    }

    #[test]
    fn changed_bytes_leave_every_byte_accounted_for(
        events in vec(events(), 1..6), changes in vec(any::<(Index, u8)>(), 1..6)
    ) {
        let mut file: Vec<u8> = events.iter().flat_map(|event| framed(&body(event), 8)).collect();
        changes.into_iter().for_each(|(at, byte)| *at.get_mut(&mut file) = byte);
        let mut end = 0;
        for part in parts(Reader::with_width(&file[..], 8)) {
            let (offset, length) = match part {
                Part::Record(offset, bytes) => {
                    if let Ok(event) = Event::decode(&bytes) {
                        prop_assert_eq!(Event::decode(&body(&event)).map(|event| event.phase), Ok(event.phase));
                    }
                    (offset, 8 + bytes.len() as u64)
                }
                Part::Damage(offset, length) => (offset, length),
                Part::Cut(offset) => (offset, file.len() as u64 - offset),
            };
            prop_assert_eq!(offset, end);
            end += length;
        }
        prop_assert_eq!(end, file.len() as u64);
    }
}

#[test]
fn an_instant_has_the_bytes_that_dasf_writes() {
    let expected = b"\0\0\0\0\0\0\0\x48\x87\xa4name\xa1a\xa9timestamp\xcb\x3f\xf8\0\0\0\0\0\0\xa5phase\xa1I\
        \xa5scope\xa1g\xaaprocess_id\0\xa9thread_id\0\xa4args\x80";
    assert_eq!(framed(&body(&plain("a")), 8), expected);
}

#[test]
fn keys_extensions_and_text_are_made_acceptable() {
    let given = b"\x83\x07\xd4\x01\x02\xa1m\x81\x92\x01\xc0\xc3\xa1t\xa1\xff";
    let body = body(&Event { arguments: given.into(), ..plain("a") });
    let expected = b"\x83\xa17\xc4\x03\xd4\x01\x02\xa1m\x81\xa9[1, null]\xc3\xa1t\xa3\xef\xbf\xbd";
    assert_eq!(*Event::decode(&body).unwrap().arguments, expected[..]);
}

#[test]
fn defaults_any_order_and_other_types_are_read() {
    let body = b"\x84\xa5phase\xa1I\xa9timestamp\x02\xa9thread_id\xca\x3f\xc0\0\0\xa4name\x07";
    let expected = Event { time_ns: 2_000_000_000, thread: Id::Text("1.5".into()), ..plain("7") };
    assert_eq!(Event::decode(body), Ok(expected));
}

#[test]
fn bad_times_are_refused() {
    let refusal = |time: f64, duration: f64| {
        let start = b"\x84\xa4name\xa1a\xa5phase\xa1X\xa9timestamp";
        Event::decode(&[start, &packed(time)[..], b"\xa8duration", &packed(duration)].concat()).unwrap_err().0
    };
    assert_eq!(refusal(f64::NAN, 1.0), "a record's time is not a number");
    assert_eq!(refusal(f64::INFINITY, 1.0), "a record's time is more than 292 years");
    assert_eq!(refusal(1.0, -1.0), "a record's duration is negative");
}

#[test]
fn nesting_is_limited() {
    let arguments = |arrays: usize| [&b"\x81\xa1k"[..], &vec![0x91; arrays], b"\0"].concat();
    let record = |arrays| [&b"\x84\xa4name\xa1a\xa5phase\xa1I\xa9timestamp\0\xa4args"[..], &arguments(arrays)].concat();
    assert!(Event::decode(&record(126)).is_ok());
    assert_eq!(Event::decode(&record(127)).unwrap_err().0, "a record nests more than 128 levels deep");
    assert!(Event::decode(&body(&Event { arguments: arguments(1_000_000).into(), ..plain("a") })).is_ok());
}

#[test]
fn decoding_does_not_allocate() {
    let arguments = b"\x81\xa1k\x92\x01\xa1v".into();
    let body = body(&Event { process: Id::Text("host".into()), arguments, ..plain("größe") });
    assert_eq!(allocation_counter::measure(|| assert!(Event::decode(&body).is_ok())).count_total, 0);
}

#[test]
fn a_length_must_fit_its_prefix_and_the_limit() {
    let mut out = Vec::new();
    for (length, width) in [(256, 1), (MAX_BODY_BYTES + 1, 8), (1, 0), (1, 17)] {
        assert!(frame(&vec![0; length], width, &mut out).is_err());
    }
    assert!(out.is_empty());
}

#[test]
fn the_width_is_found_from_a_long_first_record_and_not_in_other_files() {
    let body = body(&plain(&"n".repeat(100_000)));
    for width in 3..=16 {
        let file = framed(&body, width);
        assert_eq!(parts(Reader::new(&file[..]).unwrap()), [Part::Record(0, body.clone())]);
    }
    assert_eq!(prefix_bytes(b""), Some(8));
    for other in [&b"["[..], b"[{\"name\": \"a\"}]", b"#Paraver (", &[0; 4096], &body] {
        assert_eq!(prefix_bytes(other), None);
    }
}

#[test]
fn a_stated_length_allocates_nothing() {
    let file = b"\0\0\0\0\0\xff\xff\xff\x87\xa4name";
    let used = allocation_counter::measure(|| assert_eq!(parts(Reader::with_width(&file[..], 8)), [Part::Cut(0)]));
    assert!(used.bytes_max < 1 << 20);
}

/// Examining each of these in full would take hours.
#[test]
fn overlapping_false_starts_are_passed() {
    let last = body(&plain("last"));
    let mut file = b"\0\0\0\0\0\x20\0\0\x83\xa4name\xdd\x7f\x7f\x7f\x7f".repeat(200_000);
    let length = file.len() as u64;
    file.extend(framed(&last, 8));
    assert_eq!(parts(Reader::with_width(&file[..], 8)), [Part::Damage(0, length), Part::Record(length, last)]);
}
