//! The program's queues. Their locks are never held across a call to a driver, whose callbacks may come back here.

use std::collections::VecDeque;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};

use kymo_format::category::OPENCL;
use kymo_probe_support::recorder;
use kymo_probe_support::registry::Registry;

use crate::commands::Pending;

/// What the program has asked of a queue.
#[derive(Default)]
pub struct Wishes {
    pub is_in_order: bool,
    /// Its list of properties, if profiling is not among them.
    pub unprofiled: Option<Vec<usize>>,
}

#[derive(Default)]
pub struct State {
    pub wishes: Wishes,
    /// The name of its track.
    pub track: u32,
    /// What turns its device's time into the trace's, as far as that is known.
    pub offset_ns: Option<i128>,
    pub pending: VecDeque<Pending>,
    /// Whether it is among the [`busy`] ones.
    pub is_listed: bool,
}

#[derive(Default)]
pub struct Queue(Mutex<State>);

/// By handle. A driver gives one anew only once the commands that the probe holds are gone too.
static QUEUES: Registry<usize, Queue> = Registry::new();

impl Queue {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn unprofiled(&self) -> Option<Vec<usize>> {
        self.state().wishes.unprofiled.clone()
    }
}

/// Those that may have pending commands.
pub fn busy() -> MutexGuard<'static, Vec<&'static Queue>> {
    static BUSY: Mutex<Vec<&Queue>> = Mutex::new(Vec::new());
    BUSY.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn add(handle: usize, device: &str, wishes: Wishes) {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let text = format!("OpenCL queue {} ({device})", COUNT.fetch_add(1, Relaxed) + 1);
    let track = recorder::intern(OPENCL, text.as_bytes());
    let mut state = QUEUES.get_or_make(handle, Queue::default).state();
    (state.wishes, state.track, state.offset_ns) = (wishes, track, None);
}

pub fn find(handle: usize) -> Option<&'static Queue> {
    QUEUES.get(handle)
}
