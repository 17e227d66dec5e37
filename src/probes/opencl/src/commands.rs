//! Kernels and transfers, from the call that enqueues them to their place on the queue's track.
//!
//! Nothing waits for a command. Those that are over are picked up in the program's later calls, and at its exit.

use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use kymo_format::category::{OPENCL, OPENCL_COMMAND};
use kymo_format::general::{General, Phase, Track, Value};
use kymo_probe_support::recorder::{self, NO_NAME};
use smallvec::SmallVec;

use crate::boundary::driver::Event;
use crate::queues::{self, Queue};

/// A queue is looked at after so many commands, so that few events are held.
const BATCH: usize = 16;

pub struct Command {
    pub event: Event,
    pub name: u32,
    pub bytes: Option<u64>,
    /// The call that has enqueued it, on the trace's clock.
    pub call: Range<u64>,
    /// Whether that has waited for it.
    pub has_blocked: bool,
    /// The id of the flow from there to the queue.
    pub flow: Option<u64>,
}

pub struct Pending {
    command: Command,
    track: u32,
}

static UNTIMED: AtomicU64 = AtomicU64::new(0);

/// `kernel` is empty for other work.
pub fn name(work: &str, kernel: &[u8]) -> u32 {
    let mut text = SmallVec::<[u8; 128]>::new();
    [OPENCL_COMMAND.as_bytes(), work.as_bytes(), kernel].iter().for_each(|part| text.extend_from_slice(part));
    recorder::name(OPENCL, &text)
}

pub fn count_untimed() {
    UNTIMED.fetch_add(1, Relaxed);
}

fn flow(phase: Phase, id: u64) -> General {
    General { id: Some(id), ..General::new(phase, recorder::name(OPENCL, b"cl enqueue")) }
}

/// Within the call, and before the command can start. Returns the id, unless flows are left out.
pub fn begin_flow() -> Option<u64> {
    // Ids hold for the whole trace, so each process starts somewhere else. They stay exact as doubles.
    static LAST: LazyLock<AtomicU64> = LazyLock::new(|| AtomicU64::new(RandomState::new().hash_one(()) >> 12));
    let begin = Some(flow(Phase::FlowBegin, LAST.fetch_add(1, Relaxed))).filter(|begin| begin.name != NO_NAME)?;
    recorder::general(begin, None);
    begin.id
}

pub fn add(queue: &'static Queue, command: Command) {
    if command.name == NO_NAME {
        return;
    }
    let has_blocked = command.has_blocked;
    let mut state = queue.state();
    let track = state.track;
    state.pending.push_back(Pending { command, track });
    let (is_due, was_listed) =
        (has_blocked || state.pending.len() >= BATCH, std::mem::replace(&mut state.is_listed, true));
    drop(state);
    if !was_listed {
        queues::busy().push(queue);
    }
    if is_due {
        collect(queue, false);
    }
}

/// The device has queued the command during the call, which bounds the difference of their clocks. The estimate moves
/// only as far as those bounds demand, so it keeps the device's own intervals and yet follows its drift.
fn offset(known: Option<i128>, command: &Command, [queued, start, end]: [u64; 3]) -> i128 {
    let least = i128::from(command.call.start) - i128::from(queued.min(start));
    let most = i128::from(command.call.end) - i128::from(if command.has_blocked { end } else { queued });
    known.map_or(least, |known| known.min(most).max(least))
}

fn record(queue: &Queue, Pending { command, track }: Pending) {
    let Some(times @ [_, start, end]) = command.event.times() else { return count_untimed() };
    let mut state = queue.state();
    let offset = offset(state.offset_ns, &command, times);
    state.offset_ns = Some(offset);
    drop(state);
    let (time, thread) = (Some((i128::from(start) + offset) as u64), Some(Track::Name(track)));
    let whole =
        General { time, thread, duration: end.saturating_sub(start), ..General::new(Phase::Complete, command.name) };
    recorder::general(
        whole,
        command.bytes.map(|bytes| (recorder::intern(OPENCL, b"bytes"), Value::Integer(bytes as i64))),
    );
    command.flow.inspect(|&id| recorder::general(General { time, thread, ..flow(Phase::FlowEnd, id) }, None));
}

/// Records the commands that are over: all of them if it `is_thorough`, or else up to the first that is not.
fn collect(queue: &Queue, is_thorough: bool) {
    let count = queue.state().pending.len();
    for _ in 0..count {
        let Some(pending) = queue.state().pending.pop_front() else { return };
        if pending.command.event.is_over() {
            record(queue, pending);
            continue;
        }
        let mut state = queue.state();
        // Out of order, one that takes long must not hold up the others.
        match state.wishes.is_in_order && !is_thorough {
            true => state.pending.push_front(pending),
            false => state.pending.push_back(pending),
        }
        if !is_thorough {
            return;
        }
    }
}

fn collect_everywhere(is_thorough: bool) {
    let busy = std::mem::take(&mut *queues::busy());
    for queue in busy {
        collect(queue, is_thorough);
        let mut state = queue.state();
        state.is_listed = !state.pending.is_empty();
        queues::busy().extend(state.is_listed.then_some(queue));
    }
}

/// After a call that has waited.
pub fn collect_all() {
    collect_everywhere(false);
}

/// At the exit, while the driver still works.
pub fn collect_last() {
    collect_everywhere(true);
}

/// After the program's own exit handlers, which may still wait for some. It needs no driver.
pub fn note_missing() {
    let busy = queues::busy().clone();
    let missing = busy.iter().map(|queue| queue.state().pending.len() as u64).sum::<u64>() + UNTIMED.load(Relaxed);
    if missing > 0 {
        recorder::note(&format!(
            "OpenCL commands that had not finished, had failed or were not timed are missing: {missing}"
        ));
    }
}
