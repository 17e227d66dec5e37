//! The cores that each thread may run on, and how long it has queued for one.
//!
//! MPI and OpenMP bind threads after they have started. So a thread is asked at its first event, at each of the
//! flusher's ticks, and at its end or the process's.

use std::collections::BTreeMap;
use std::sync::Mutex;

use kymo_format::members::Members;
use kymo_format::record::{Affinity, Record};
use rustix::thread::{CpuSet, Pid, sched_getaffinity};

use crate::boundary::clock::monotonic_ns;
use crate::boundary::guest::Guest;
use crate::boundary::mapping::memory_is_short;
use crate::session::{Session, lock};

/// A shorter life is not worth opening a file for.
const LONG_LIFE_NS: u64 = 10_000_000;

/// The living threads, by id.
#[derive(Default)]
pub struct Affinities(Mutex<BTreeMap<u32, Watched>>);

struct Watched {
    tid: Pid,
    born_ns: u64,
    /// As last stored.
    cores: Members,
}

fn cores(tid: Pid) -> Option<Members> {
    let set = sched_getaffinity(Some(tid)).ok().filter(|_| !memory_is_short())?;
    Some(
        (0..CpuSet::MAX_CPU)
            .filter(|&core| set.is_set(core))
            .take(set.count() as usize)
            .map(|core| core as i32)
            .collect(),
    )
}

fn queued_ns(tid: Pid) -> Option<u64> {
    let figures = std::fs::read_to_string(format!("/proc/self/task/{}/schedstat", tid.as_raw_pid())).ok()?;
    figures.split(' ').nth(1)?.parse().ok()
}

impl Watched {
    /// Appends a record, if there is anything new.
    fn update(&mut self, thread: u32, is_last: bool, records: &mut Vec<u8>) {
        let Some(cores) = cores(self.tid) else { return };
        let is_old = is_last && monotonic_ns() - self.born_ns >= LONG_LIFE_NS;
        if is_old || cores != self.cores {
            self.cores.clone_from(&cores);
            let queued_ns = is_old.then(|| queued_ns(self.tid)).flatten().unwrap_or(0);
            Record::Affinity(Affinity { thread, cores, queued_ns }).encode(records);
        }
    }
}

fn store(guest: &Guest, session: &Session, records: &[u8]) {
    if !records.is_empty() {
        session.define_if_room(guest, records);
    }
}

impl Affinities {
    /// Appends the thread's first record.
    pub fn watch(&self, _: &Guest, thread: u32, tid: Pid, records: &mut Vec<u8>) {
        if !memory_is_short() {
            let mut watched = Watched { tid, born_ns: monotonic_ns(), cores: Members::default() };
            watched.update(thread, false, records);
            lock(&self.0).insert(thread, watched);
        }
    }

    pub fn end_thread(&self, guest: &Guest, session: &Session, thread: u32) {
        let (watched, mut records) = (lock(&self.0).remove(&thread), Vec::new());
        watched.into_iter().for_each(|mut watched| watched.update(thread, true, &mut records));
        store(guest, session, &records);
    }

    /// Of all threads. The lock is held until the records are stored, so that they can't overtake a thread's last.
    pub fn refresh(&self, guest: &Guest, session: &Session, is_last: bool) {
        let (mut all, mut records) = (lock(&self.0), Vec::new());
        all.iter_mut().for_each(|(&thread, watched)| watched.update(thread, is_last, &mut records));
        store(guest, session, &records);
        if is_last {
            all.clear();
        }
    }
}
