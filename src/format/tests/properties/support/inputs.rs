//! Random events and records, weighted towards the values at which their encodings change.

use std::ops::Range;

use kymo_format::event::kind;
use kymo_format::owner::Owner;
use kymo_format::record::{
    Affinity, Chunk, ClockPair, Communicator, Header, Loss, Name, Note, Rank, Record, Thread, Totals,
};
use kymo_format::{MAX_NAME_ID, VERSION};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    Begin(u32),
    End(u32),
    Instant(u32),
    Extended(u8, Vec<u64>),
}

/// An event, and how far the counter has moved since the one before.
pub type Step = (i64, Event);

fn name() -> impl Strategy<Value = u32> {
    prop_oneof![6 => 1..4u32, 2 => select(&[127, 128, 16_383, 16_384, MAX_NAME_ID]), 1 => 1..=MAX_NAME_ID]
}

/// Numbers of every length.
pub fn number() -> impl Strategy<Value = u64> {
    (any::<u64>(), 0..64u32).prop_map(|(bits, shift)| bits >> shift)
}

fn gap() -> impl Strategy<Value = i64> {
    prop_oneof![
        12 => 0..200i64,
        2 => select(&[8191, 8192, (1 << 20) - 1, 1 << 20, (1 << 32) - 1, 1 << 32]),
        1 => (0..1i64 << 50, 0..50u32).prop_map(|(bits, shift)| bits >> shift),
        1 => -10_000..0i64,
    ]
}

fn event() -> impl Strategy<Value = Event> {
    let other_kind = prop_oneof![
        kind::COUNTER..kind::BEGIN_WITH_PEER,
        kind::SENT..kind::BEGIN_WITH_ARGUMENTS,
        kind::GENERAL..kind::NUMBERS,
        kind::NUMBERS + 1..=u8::MAX
    ];
    prop_oneof![
        6 => name().prop_map(Event::Begin),
        6 => name().prop_map(Event::End),
        1 => name().prop_map(Event::Instant),
        1 => (name(), number()).prop_map(|(name, tag)| Event::Extended(kind::BEGIN_WITH_PEER, vec![name.into(), 1, 2, tag])),
        1 => (select(&[kind::BEGIN_WITH_ARGUMENTS, kind::NAMED_END]), name(), number())
            .prop_map(|(kind, name, value)| Event::Extended(kind, vec![name.into(), 8, value])),
        4 => (select(&[kind::BEGIN_WITH_ARGUMENTS, kind::NAMED_END]), name(), 8..40u64, number(), number())
            .prop_map(|(kind, name, tag, first, second)| Event::Extended(kind, vec![name.into(), tag, first, 17, second])),
        1 => (other_kind, vec(number(), 0..7)).prop_map(|(kind, fields)| Event::Extended(kind, fields)),
    ]
}

pub fn steps(count: Range<usize>) -> impl Strategy<Value = Vec<Step>> {
    // A call with its message is packed in one go.
    let call = (gap(), gap(), name(), number(), select(&[kind::SENT, kind::RECEIVED])).prop_map(
        |(before, length, name, bytes, kind)| {
            let begin = Event::Extended(kind::BEGIN_WITH_PEER, vec![name.into(), 1, 2, bytes / 3]);
            vec![(before, begin), (0, Event::Extended(kind, vec![bytes])), (length, Event::End(name))]
        },
    );
    let most = count.end;
    let parts = vec(prop_oneof![12 => (gap(), event()).prop_map(|step| vec![step]), 1 => call], count);
    parts.prop_map(move |parts| parts.into_iter().flatten().take(most - 1).collect())
}

pub fn clock_at(ticks: u64) -> ClockPair {
    ClockPair { ticks, monotonic_ns: ticks / 3, wall_ns: ticks / 3 + 1_700_000_000_000_000_000 }
}

pub fn header() -> Header {
    Header {
        version: VERSION,
        recorder: "0.1.0".into(),
        run: "run".into(),
        job: Some("job".into()),
        launched_as: Some(Rank { rank: 1, size: 2 }),
        launched_pid: Some(7),
        host: "node".into(),
        command: vec!["solver".into(), "--größe".into()],
        owner: Owner { boot_id: "boot".into(), pid_namespace: 4, pid: 77, start_time: 9 },
        ancestors: vec![(76, 8), (1, 0)],
        clock: "tsc".into(),
        clock_domain: "boot 5".into(),
        origin: clock_at(100),
        started: clock_at(200),
        forked: true,
        ring_directory: None,
    }
}

pub fn totals(until_ticks: u64) -> Totals {
    Totals { since_ticks: 300, until: clock_at(until_ticks), omitted: 12, omitted_bytes: 40, ..Totals::default() }
}

/// One record of every kind.
pub fn every_record() -> Vec<Record<'static>> {
    let events = b"\0\0\x01\x51\0";
    vec![
        Record::Header(Box::new(header())),
        Record::Name(Name {
            id: 1,
            text: "MPI_Send".into(),
            category: "mpi".into(),
            escaped: false,
            site: None,
            path: "".into(),
        }),
        Record::Name(Name {
            id: 2,
            text: "\\xff".into(),
            category: "".into(),
            escaped: true,
            site: None,
            path: "".into(),
        }),
        Record::Thread(Thread { id: 1, tid: 77 }),
        Record::Affinity(Affinity { thread: 1, cores: [0, 1, 2, 8].into_iter().collect(), queued_ns: 5 }),
        Record::Rank(Rank { rank: 1, size: 2 }),
        Record::Communicator(Communicator {
            id: 1,
            key: u64::MAX,
            members: [0, 2, 4, -1].into_iter().collect(),
            remote: Some([1].into_iter().collect()),
        }),
        Record::Clock(clock_at(250)),
        Record::Chunk(Chunk {
            thread: 1,
            from: 0,
            to: 6,
            first_ticks: 260,
            last_ticks: 270,
            count: 2,
            kinds: 0,
            events,
        }),
        Record::Loss(Loss { thread: 1, total: 3 }),
        Record::Note(Note { text: "the disk is full".into(), fatal: true }),
        Record::Totals(totals(400)),
        Record::End(clock_at(500)),
    ]
}
