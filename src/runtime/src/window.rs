//! Records only a span of the process's time, and cuts the program's regions at its edges.
//!
//! Inside the window events take the hot path, whose lease runs out when the window ends. Outside it is a pause.

use std::cell::Cell;
use std::mem::ManuallyDrop;

use kymo_format::event::Head;
use kymo_format::general::{General, Phase};
use kymo_format::nesting::MAX_DEPTH;
use kymo_measurement::settings::ALWAYS;

use crate::boundary::thread_local::writer;
use crate::boundary::{guest, hooks};
use crate::hot::{self, Event};
use crate::pause::{self, Stage};
use crate::session::Session;
use crate::{process, sieve};

/// More than a reader is off when it puts an event's ticks on the clock of [`process::now`].
const MARGIN_NS: u64 = 1000;

/// One thread's regions that reach out of the window. Zeros are valid.
pub struct Edges {
    /// Taken out while it is changed, so that a signal handler finds none.
    begun_before: ManuallyDrop<Cell<Option<Box<Open>>>>,
    /// How many have begun since the window and are open.
    begun_after: Cell<u64>,
    /// When a begin or an end last took the slow path. A probe ends its calls even after the window.
    recorded_ns: Cell<u64>,
}

/// Names, outermost first.
#[derive(Default)]
struct Open(Vec<u32>);

pub fn is_over() -> bool {
    pause::is_at(Stage::After)
}

/// Reads the clock if that can still change the answer.
pub fn stage(session: &Session) -> Stage {
    let window = &session.chosen.settings.window;
    if *window == ALWAYS || window.end == ALWAYS.end && pause::is_at(Stage::Inside) {
        return Stage::Inside;
    }
    let stage = match (!is_over()).then(process::now) {
        Some(now) if now < window.start => Stage::Before,
        Some(now) if now < window.end => Stage::Inside,
        _ => Stage::After,
    };
    // The mark in the trace would be lost, as are all events that the recorder itself causes.
    if !guest::is_visiting() {
        pause::advance(stage);
    }
    stage
}

/// Shortens a lease of `span` ticks, so that it is out when the window ends.
pub fn limit(span: u64) -> u64 {
    let is_ending =
        |session: &&Session| session.chosen.settings.window.end != ALWAYS.end && pause::is_at(Stage::Inside);
    let Some(session) = process::running_session().filter(is_ending) else { return span };
    let left = session.ticks_in(session.chosen.settings.window.end.saturating_sub(process::now()));
    // The rate is an estimate. The next lease covers most of the rest.
    (left - left / 8).min(span)
}

fn record_at(phase: Phase, name: u32, time: u64) {
    let (mut fields, mut count) = ([0; 7], 0);
    let kind = General { time: Some(time), ..General::new(phase, name) }.encode(|field| {
        fields[count] = field;
        count += 1;
    });
    hot::record_always(Event { head: Head::extended(kind, count), fields: &fields[..count], timed: true });
}

/// Once the window has opened, begins at its start the regions that this thread had open then.
pub fn catch_up(session: &Session) -> Stage {
    let stage = stage(session);
    if stage != Stage::Before
        && !guest::is_visiting()
        && let Some(open) = writer().edges.begun_before.take()
    {
        open.0.iter().for_each(|&name| record_at(Phase::Begin, name, session.chosen.settings.window.start));
    }
    stage
}

/// For an event that has just been recorded on the slow path.
#[inline]
pub fn note(session: &Session, head: Head) {
    if session.chosen.settings.window.end != ALWAYS.end && (head.is_begin() || head.is_end()) {
        writer().edges.recorded_ns.set(process::now());
    }
}

/// Whether one of the program's events is to be recorded as it is.
#[inline]
pub fn admits(session: &Session, event: Event<'_>) -> bool {
    session.chosen.settings.window == ALWAYS
        || match catch_up(session) {
            Stage::Before => remember(event),
            Stage::Inside => true,
            Stage::After => cut(event, session.chosen.settings.window.end),
        }
}

fn remember(event: Event<'_>) -> bool {
    let place = &writer().edges.begun_before;
    let mut open = place.take().unwrap_or_else(|| {
        guest::visit(|_| hooks::watch_thread());
        Box::default()
    });
    let (names, name) = (&mut open.0, sieve::name_of(event));
    if event.head.is_begin() && names.len() < MAX_DEPTH && names.try_reserve(1).is_ok() {
        names.push(name);
    } else if event.head.is_end() {
        names.truncate(names.iter().rposition(|&open| open == name).unwrap_or(names.len()));
    }
    place.set(Some(open));
    false
}

/// Moves the end of a region that was begun in time back to the end of the window, or of what it holds.
fn cut(event: Event<'_>, window_end: u64) -> bool {
    let edges = &writer().edges;
    match edges.begun_after.get() {
        open if event.head.is_begin() => edges.begun_after.set(open + 1),
        _ if !event.head.is_end() => {}
        0 => {
            let end = window_end.max(edges.recorded_ns.get() + MARGIN_NS);
            if process::now() < end + MARGIN_NS {
                return true;
            }
            record_at(Phase::End, sieve::name_of(event), end);
        }
        open => edges.begun_after.set(open - 1),
    }
    false
}

/// Frees what a thread that ends has remembered.
pub fn forget() {
    writer().edges.begun_before.take();
}
