//! The levels of the heap, the resident memory and the node's load over time, and the summary of memory.

use std::time::Duration;

use kymo_format::category::GAUGE;
use kymo_format::memory::{Gauge, Memory};
use kymo_format::record::Record;
use kymo_measurement::settings::Settings;

use crate::boundary::clock::monotonic_ns;
use crate::boundary::guest::Guest;
use crate::boundary::mapping::memory_is_short;
use crate::session::{Session, lock};
use crate::{names, pause};

pub const HEAP: &str = "heap bytes";
const NAMES: [&str; 3] = [HEAP, "resident bytes", "system load"];
/// How often the flusher reads them.
pub const PERIOD: Duration = Duration::from_millis(100);
const MOST_WAITING: usize = 256;
/// The kernel gives the load in parts of this.
const LOAD_UNIT: f64 = 65536.0;

#[derive(Default)]
pub struct Gauges {
    /// In the order of [`NAMES`].
    waiting: [Vec<(u64, f64)>; 3],
    /// The process's age at which the next summary is due.
    next_summary_ns: u64,
    /// The kernel's own peak may lag a little behind its present size.
    most_resident: u64,
}

pub fn are_wanted(settings: &Settings) -> bool {
    settings.heap_usage || settings.resident_memory || settings.system_load
}

fn note(guest: &Guest, session: &Session, gauge: usize, value: f64) {
    let now = monotonic_ns();
    if !pause::is_by_program() && session.chosen.settings.window.contains(&(now - session.origin.monotonic_ns)) {
        let mut gauges = lock(&session.inside.gauges);
        gauges.waiting[gauge].push((now, value));
        if gauges.waiting[gauge].len() >= MOST_WAITING {
            drop(gauges);
            store(guest, session);
        }
    }
}

pub fn note_heap(guest: &Guest, session: &Session, bytes: u64) {
    note(guest, session, 0, bytes as f64);
}

/// The size in a line of the kernel's, such as `VmRSS:  1240 kB`.
fn status_bytes(key: &str) -> Option<u64> {
    let status = std::fs::read("/proc/thread-self/status").ok()?;
    let line = status.split(|&byte| byte == b'\n').find_map(|line| line.strip_prefix(key.as_bytes()))?;
    Some(1024 * str::from_utf8(line).ok()?.split_whitespace().next()?.parse::<u64>().ok()?)
}

/// Every conversion in here is exact, and so sets off no floating-point trap.
pub fn read(guest: &Guest, session: &Session) {
    let settings = &session.chosen.settings;
    let heap = session.inside.heap.as_ref().filter(|heap| settings.heap_usage && heap.is_watched());
    let resident = settings.resident_memory.then(|| status_bytes("VmRSS:")).flatten();
    if let Some(bytes) = resident {
        let most = &mut lock(&session.inside.gauges).most_resident;
        *most = bytes.max(*most);
    }
    let values = [
        heap.map(|heap| heap.in_use() as f64),
        resident.map(|bytes| bytes as f64),
        settings.system_load.then(|| rustix::system::sysinfo().loads[0] as f64 / LOAD_UNIT),
    ];
    for (gauge, value) in values.into_iter().enumerate() {
        value.inspect(|&value| note(guest, session, gauge, value));
    }
}

pub fn store(guest: &Guest, session: &Session) {
    let waiting = std::mem::take(&mut lock(&session.inside.gauges).waiting);
    for (text, values) in NAMES.into_iter().zip(waiting).filter(|(_, values)| !values.is_empty()) {
        let name = names::intern(GAUGE, text.as_bytes());
        if !session.chosen.exclusions.cover(name) {
            session.define_if_room(guest, &Record::Gauge(Gauge { name, values }).to_bytes());
        }
    }
}

pub fn summarise(guest: &Guest, session: &Session, is_final: bool) {
    if memory_is_short() {
        return;
    }
    let peak_resident = session.chosen.settings.resident_memory.then(|| status_bytes("VmHWM:")).flatten();
    let peak_resident = peak_resident.map(|bytes| bytes.max(lock(&session.inside.gauges).most_resident));
    let heap = session.inside.heap.as_ref().and_then(super::heap::Heap::summary);
    if peak_resident.is_some() || heap.is_some() {
        session.define(guest, &Record::Memory(Memory { is_final, peak_resident, heap }).to_bytes());
    }
}

/// For a process that may be killed. Each comes twice as late as the last, so that they take little room.
pub fn summarise_if_due(guest: &Guest, session: &Session) {
    let age_ns = monotonic_ns() - session.origin.monotonic_ns;
    let mut gauges = lock(&session.inside.gauges);
    if age_ns >= gauges.next_summary_ns && !session.is_closed() {
        gauges.next_summary_ns = 2 * age_ns;
        drop(gauges);
        summarise(guest, session, false);
    }
}
