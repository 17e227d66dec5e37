//! Wherever a process dies, and whenever it is read, its database and its ring file hold each event once.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::{fs, io};

use kymo_format::fold::Leftovers;
use kymo_format::paths;
use kymo_format::record::{Header, Loss, Note, Record};
use kymo_format::scan::Bytes;
use proptest::prelude::*;
use proptest::sample::Index;

use crate::support::inputs::{Event, clock_at, header, steps, totals};
use crate::support::reading::{coverage, events, fold, records};
use crate::support::recording::{Writer, ring_file};
use crate::support::seeded;

#[derive(Clone, Copy, Debug)]
enum Flush {
    NotStarted,
    HalfWritten(Index),
    Written,
    Released,
}

fn flush() -> impl Strategy<Value = Flush> {
    let half_written = any::<Index>().prop_map(Flush::HalfWritten);
    prop_oneof![Just(Flush::NotStarted), half_written, Just(Flush::Written), Just(Flush::Released)]
}

/// The file of a live process: `before` for the first reads, and `after` for the rest.
struct Changing {
    before: Vec<u8>,
    after: Vec<u8>,
    reads_before: Cell<usize>,
}

impl Bytes for Changing {
    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let left = self.reads_before.replace(self.reads_before.get().saturating_sub(1));
        if left > 0 { &self.before } else { &self.after }.fill(buffer, offset)
    }
}

/// Checks each moment of the copy at which the file can change. The reader must find a prefix of the events.
fn check_live_reads(before: Vec<u8>, writer: &Writer, database: &[u8], published_before: usize) {
    let file = Changing { before, after: ring_file(&[writer], |_| {}), reads_before: Cell::new(0) };
    for reads in 0.. {
        file.reads_before.set(reads);
        let mut leftovers = Leftovers::default();
        leftovers.add_rings(&file, file.after.len() as u64, &header()).unwrap();
        let found = events(&[database, &leftovers.missing_records(&coverage(database))].concat(), 1);
        assert_eq!(leftovers.faults, [""; 0], "after {reads} reads");
        assert!(
            found.len() >= published_before && writer.written.starts_with(&found),
            "after {reads} reads: {found:?}"
        );
        if file.reads_before.get() > 0 {
            return;
        }
    }
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn folding_gives_each_event_once_wherever_the_flush_stopped(
        earlier in steps(0..80),
        during_flush in steps(0..4),
        other_thread in steps(0..40),
        flush in flush(),
        start in 0..200u64,
        recovery_cut: Index,
    ) {
        let (mut writer, mut other, mut database) = (Writer::new(1, 64, start), Writer::new(2, 64, 0), Vec::new());
        other.record(&other_thread, &mut database);
        writer.record(&earlier, &mut database);
        let mut chunk = Vec::new();
        let mark = writer.write_chunk(&mut chunk);
        match flush {
            Flush::NotStarted => {}
            Flush::HalfWritten(cut) => database.extend(&chunk[..cut.index(chunk.len())]),
            Flush::Written | Flush::Released => database.extend(chunk),
        }
        if let Flush::Released = flush {
            writer.ring().release(mark);
        }
        for step in &during_flush {
            if writer.has_room() {
                writer.publish(step);
            }
        }
        let file = ring_file(&[&writer, &other], |_| {});

        // A first recovery is itself killed part of the way, and a second finishes.
        let missing = fold(&file, &database);
        database.extend(&missing[..recovery_cut.index(missing.len() + 1)]);
        database.extend(fold(&file, &database));
        prop_assert_eq!(events(&database, 1), writer.written);
        prop_assert_eq!(events(&database, 2), other.written);
        prop_assert_eq!(fold(&file, &database), []);
    }

    #[test]
    fn a_live_reader_is_not_misled_by_words_overwritten_during_its_copy(earlier in steps(0..40), later in steps(0..60)) {
        let (mut writer, mut database) = (Writer::new(1, 32, 0), Vec::new());
        writer.record(&earlier, &mut database);
        let before = ring_file(&[&writer], |_| {});
        writer.record(&later, &mut database);
        check_live_reads(before, &writer, &database, earlier.len());
    }
}

/// A writer that a signal handler has interrupted, and the end of the record that it has yet to publish.
fn interrupted_writer() -> (Writer, u64) {
    let mut writer = Writer::new(1, 64, 50);
    writer.publish(&(0, Event::Begin(1)));
    let unpublished = writer.store(writer.ring().head(), &(5, Event::Begin(2)));
    for name in [3, 4] {
        let end = writer.store(writer.ring().aside_head(), &(5, Event::Instant(name)));
        writer.ring().publish_aside(end);
    }
    (writer, unpublished)
}

#[test]
fn a_death_in_a_signal_handler_keeps_its_events_but_not_the_unpublished_one() {
    let (mut writer, _) = interrupted_writer();
    writer.written.remove(1);
    let file = ring_file(&[&writer], |_| {});
    let database = fold(&file, &[]);
    assert_eq!(events(&database, 1), writer.written);
    assert_eq!(fold(&file, &database), []);
}

#[test]
fn a_live_reader_is_not_misled_by_a_flush_of_the_interrupted_record() {
    for (join, release) in [(false, false), (false, true), (true, false), (true, true)] {
        let ((mut writer, unpublished), mut database) = (interrupted_writer(), Vec::new());
        let before = ring_file(&[&writer], |_| {});
        writer.ring().publish(unpublished);
        if join {
            writer.ring().join_aside();
        }
        let mark = writer.write_chunk(&mut database);
        if release {
            writer.ring().release(mark);
        }
        check_live_reads(before, &writer, &database, 4);
    }
}

#[test]
fn memory_follows_the_unflushed_events_and_not_the_size_of_the_rings() {
    let mut writer = Writer::new(1, 1 << 17, (1 << 17) - 2);
    writer.publish(&(0, Event::Begin(1)));
    let (file, mut leftovers) = (ring_file(&[&writer, &writer], |_| {}), Leftovers::default());
    let memory = allocation_counter::measure(|| leftovers.add_rings(&file[..], file.len() as u64, &header()).unwrap());
    assert!(memory.bytes_max < 16 << 10, "{memory:?}");
    assert_eq!(events(&fold(&ring_file(&[&writer], |_| {}), &[]), 1), writer.written);
}

#[test]
fn losses_a_failure_and_a_clean_end_are_folded_once() {
    let writer = Writer::new(3, 16, 0);
    writer.ring().lost().store(5, Relaxed);
    let file = ring_file(&[&writer], |status| {
        status.lost().store(2, Relaxed);
        status.failure().store(28, Relaxed);
        status.set_end(Some(clock_at(900)));
    });
    let database = fold(&file, &Record::Loss(Loss { thread: 3, total: 4 }).to_bytes());
    let text = format!("recording stopped early: {}", io::Error::from_raw_os_error(28));
    let expected = [
        Record::Loss(Loss { thread: 3, total: 5 }),
        Record::Loss(Loss { thread: 0, total: 2 }),
        Record::Note(Note { text: text.into(), fatal: true }),
        Record::End(clock_at(900)),
    ];
    assert_eq!(records(&database), expected);
    assert_eq!(fold(&file, &database), []);
}

#[test]
fn past_the_budget_events_are_folded_into_the_totals_once() {
    let directory = tempfile::tempdir().unwrap();
    let database = directory.path().join("a.kymo");
    let mut writer = Writer::new(1, 16, 0);
    writer.publish(&(0, Event::Begin(1)));
    let file = ring_file(&[&writer], |status| status.over_budget().store(1, Relaxed));
    fs::write(paths::ring_beside(&database), file).unwrap();
    let totals_until = |ticks| Record::Totals(totals(ticks)).to_bytes();
    fs::write(paths::totals_beside(&database), totals_until(500)).unwrap();

    let missing = |stored: &[u8]| Leftovers::of(&database, &header()).missing_records(&coverage(stored));
    let folded = missing(&totals_until(400));
    let [Record::Totals(latest)] = &records(&folded)[..] else { panic!("only totals are to be added") };
    assert_eq!((latest.omitted, latest.live[0].open.len()), (totals(500).omitted + 1, 1));
    assert_eq!(missing(&folded), []);
}

#[test]
fn the_ring_file_of_another_process_is_refused() {
    let file = ring_file(&[&Writer::new(1, 16, 0)], |_| {});
    let other = Header { started: clock_at(201), ..header() };
    let refusal = Leftovers::default().add_rings(&file[..], file.len() as u64, &other).unwrap_err();
    assert_eq!(refusal.to_string(), "it belongs to another process");
}
