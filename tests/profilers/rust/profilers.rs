//! Explicit profilers from Rust: on a file, and on a database of the caller's.

use std::fs::File;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use kymo::dasf::Id;
use kymo::{Arg, Database, Error, Event, FileDatabase, Options, Phase, Profiler, Record, Status};

#[derive(Default)]
struct Store {
    queued: Vec<Vec<u8>>,
    committed: Vec<Vec<u8>>,
    closes: usize,
}

#[derive(Clone, Default)]
struct InMemory(Arc<Mutex<Store>>);

impl Database for InMemory {
    fn record(&self, record: Record<'_>) -> Result<(), Error> {
        if record.event()?.name == "unwanted" {
            return Err(Error::new(Status::Database, "not here"));
        }
        self.0.lock().unwrap().queued.push(record.body().to_vec());
        Ok(())
    }

    fn commit(&self) -> Result<(), Error> {
        let Store { queued, committed, .. } = &mut *self.0.lock().unwrap();
        committed.append(queued);
        Ok(())
    }

    fn read(&self, each: &mut dyn FnMut(Record<'_>) -> ControlFlow<()>) -> Result<(), Error> {
        for body in &self.0.lock().unwrap().committed {
            if each(Record::new(body)?).is_break() {
                break;
            }
        }
        Ok(())
    }

    fn close(&self) -> Result<(), Error> {
        self.0.lock().unwrap().closes += 1;
        Ok(())
    }
}

fn instant(name: &str) -> Event<'static> {
    Event::new(Phase::Instant, name)
}

fn names(profiler: &Profiler) -> Vec<String> {
    let mut names = Vec::new();
    let add = |record: Record<'_>| {
        names.push(record.event().unwrap().name.into_owned());
        ControlFlow::Continue(())
    };
    profiler.read(add).unwrap();
    names
}

#[test]
fn a_file_gives_back_what_was_committed() {
    let directory = tempfile::tempdir().unwrap();
    let profiler = Profiler::open(directory.path().join("db"), Options::default()).unwrap();
    let args = [Arg::new("rows", 3)];
    profiler.record(&Event::new(Phase::FlowStep, "step").id(9).time_ns(1000).thread(4).args(&args)).unwrap();
    profiler.commit().unwrap();
    profiler.record(&instant("queued")).unwrap();
    assert_eq!(names(&profiler), ["step"]);
    let check = |record: Record<'_>| {
        let event = record.event().unwrap();
        assert_eq!((event.phase, event.id, &*event.arguments), (Phase::FlowStep, Some(9), &b"\x81\xa4rows\x03"[..]));
        assert_eq!((event.process, event.thread), (Id::Number(std::process::id().into()), Id::Number(4)));
        // A float64 of seconds holds ten years of uptime to 64 ns.
        assert!(event.time_ns.abs_diff(Profiler::origin_ns() + 1000) <= 64);
        ControlFlow::Break(())
    };
    profiler.read(check).unwrap();
}

#[test]
fn dropping_a_profiler_or_a_file_database_commits() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("db");
    Profiler::open(&path, Options::default()).unwrap().record(&instant("first")).unwrap();
    let record = Record::new(b"\x83\xa4name\xa6second\xa9timestamp\x01\xa5phase\xa1I").unwrap();
    FileDatabase::open(&path, Options::default()).unwrap().record(record).unwrap();
    assert_eq!(names(&Profiler::open(&path, Options::default()).unwrap()), ["first", "second"]);
    assert_eq!(directory.path().read_dir().unwrap().count(), 1);
}

#[test]
fn a_held_lock_is_an_error_that_keeps_the_queue() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("held.msgpack");
    let holder = File::create(&path).unwrap();
    holder.lock().unwrap();
    let profiler = Profiler::open(&path, Options { lock_timeout: Duration::ZERO, ..Options::default() }).unwrap();
    profiler.record(&instant("kept")).unwrap();
    let error = profiler.commit().unwrap_err();
    assert!(error.status == Status::LockTimeout && error.to_string().contains("held.msgpack"), "{error}");
    holder.unlock().unwrap();
    profiler.commit().unwrap();
    assert_eq!(names(&profiler), ["kept"]);
}

#[test]
fn a_callers_database_gets_every_call_and_is_closed_once() {
    let database = InMemory::default();
    let profiler = Profiler::with_database(database.clone()).unwrap();
    profiler.record(&instant("wanted")).unwrap();
    assert_eq!(profiler.record(&instant("unwanted")), Err(Error::new(Status::Database, "not here")));
    assert_eq!(profiler.record(&Event::new(Phase::Counter, "c").value(f64::NAN)).unwrap_err().status, Status::Invalid);
    assert_eq!(names(&profiler), [""; 0]);
    profiler.commit().unwrap();
    assert_eq!(names(&profiler), ["wanted"]);
    profiler.close().unwrap();
    assert_eq!(database.0.lock().unwrap().closes, 1);
    assert_eq!(Arc::strong_count(&database.0), 1);
}

#[test]
fn handles_do_not_run_out() {
    let database = InMemory::default();
    (0..20_000).for_each(|_| drop(Profiler::with_database(database.clone()).unwrap()));
    assert_eq!(database.0.lock().unwrap().closes, 20_000);
}
