//! Reads a thread's counters, and the heap's level, at each begin and end.
//!
//! The hot path knows nothing of it: with metrics no thread's key opens that, and all events pass through here.

use kymo_format::category::{GAUGE, METRIC};
use kymo_format::event::{Head, from_count, kind};
use kymo_measurement::metrics::Source;
use kymo_measurement::settings::Settings;
use rustix::io::Errno;

use super::gauges;
use crate::boundary::clock::thread_cpu_ns;
use crate::boundary::guest::{self, Guest};
use crate::boundary::hooks;
use crate::boundary::perf::Counter;
use crate::boundary::thread_local::{stack_address, writer};
use crate::boundary::usage::Usage;
use crate::hot::{self, Event};
use crate::session::Session;
use crate::writer::SIGNAL_FRAME_BYTES;
use crate::{names, trouble};

pub fn are_wanted(settings: &Settings) -> bool {
    settings.heap_usage || !settings.metrics.is_empty()
}

pub struct Counters {
    session: &'static Session,
    metrics: Vec<Metric>,
    /// The name of the heap's level, and the last that was recorded.
    heap: Option<(u32, Option<u64>)>,
}

struct Metric {
    name: u32,
    text: &'static str,
    source: Source,
    counter: Option<Counter>,
    /// The last two readings.
    before: Option<u64>,
    now: Option<u64>,
}

/// Fails with the cause, as the end of a sentence.
fn open(guest: &Guest, source: Source) -> Result<Option<Counter>, String> {
    match source {
        Source::Unmapped => {
            Err("its event differs between processors; give the code from `perf list --details` as rNNNN".into())
        }
        Source::Perf(kind, config) => Counter::open(guest, kind, config).map(Some).map_err(|cause| match cause {
            Errno::NOENT | Errno::OPNOTSUPP | Errno::INVAL | Errno::NODEV => "this machine has no such counter".into(),
            Errno::ACCESS | Errno::PERM | Errno::NOSYS => "this user may not open it; see perf_event_paranoid".into(),
            _ => format!("it can't be opened (error {})", cause.raw_os_error()),
        }),
        _ => Ok(None),
    }
}

/// A thread that lacks a counter leaves sums that are too small, so each says so. Readers show a sentence once.
fn note_missing(guest: &Guest, session: &Session, metric: &str, cause: &str) {
    let text = format!("`{metric}` is not counted: {cause}");
    if session.note_once(guest, &text) && session.chosen.is_speaker {
        trouble::say(guest, format_args!("{text}"));
    }
}

impl Counters {
    #[cold]
    fn open(session: &'static Session) -> Option<Box<Self>> {
        guest::visit(|guest| {
            hooks::watch_thread();
            let settings = &session.chosen.settings;
            let metric = |(text, source): &'static (String, Source)| {
                let counter = open(guest, *source).map_err(|cause| note_missing(guest, session, text, &cause)).ok()?;
                let name = names::intern(METRIC, text.as_bytes());
                session.budget.iter().for_each(|budget| budget.add_metric(session, name));
                Some(Metric { name, text, source: *source, counter, before: None, now: None })
            };
            let heap = settings.heap_usage.then(|| (names::intern(GAUGE, gauges::HEAP.as_bytes()), None));
            Box::new(Self { session, metrics: settings.metrics.iter().filter_map(metric).collect(), heap })
        })
    }

    fn read(&mut self) {
        let (mut usage, session) = (None, self.session);
        self.metrics.retain_mut(|metric| {
            let mut of_usage = |part: fn(&Usage) -> u64| Some(part(usage.get_or_insert_with(Usage::of_thread)));
            metric.before = metric.now;
            metric.now = match metric.source {
                Source::CpuTime => Some(thread_cpu_ns()),
                Source::MinorFaults => of_usage(|usage| usage.minor_faults),
                Source::MajorFaults => of_usage(|usage| usage.major_faults),
                Source::Faults => of_usage(|usage| usage.minor_faults + usage.major_faults),
                Source::ContextSwitches => of_usage(|usage| usage.context_switches),
                _ => metric.counter.as_ref().and_then(Counter::read),
            };
            if metric.now.is_none() {
                let cause = "the processor has no room for it, or the program has closed its descriptor";
                guest::visit(|guest| note_missing(guest, session, metric.text, cause));
            }
            metric.now.is_some()
        });
    }

    /// With the time of the event before.
    fn record(&mut self) {
        let record = |name: u32, count| {
            let fields = [name.into(), from_count(count)];
            hot::record_always(Event { head: Head::extended(kind::COUNTER, 2), fields: &fields, timed: false });
        };
        for Metric { name, before, now, .. } in &self.metrics {
            record(*name, now.zip(*before).map_or(0, |(now, before)| now.saturating_sub(before)));
        }
        if let (Some((name, last)), Some(heap)) = (&mut self.heap, &self.session.inside.heap)
            && heap.is_watched()
            && last.replace(heap.in_use()) != *last
        {
            record(*name, last.unwrap_or(0));
        }
    }
}

/// Records a begin or an end by `record`, and the readings after it.
#[inline(never)]
pub fn around(session: &'static Session, record: impl FnOnce() -> u64) -> u64 {
    let own = &writer().inside;
    // If this is no signal handler, one has jumped out of here.
    if guest::is_visiting() || stack_address() + SIGNAL_FRAME_BYTES < own.metering_at.get() {
        return record();
    }
    own.metering_at.set(stack_address());
    // A forked child's counters are its parent's.
    let kept = own.counters.take().filter(|counters| std::ptr::eq(counters.session, session));
    let mut counters = kept.or_else(|| crate::process::session_for_probe().and_then(Counters::open));
    counters.iter_mut().for_each(|counters| counters.read());
    let ticks = record();
    counters.iter_mut().filter(|_| ticks != 0).for_each(|counters| counters.record());
    own.counters.set(counters);
    own.metering_at.set(0);
    ticks
}
