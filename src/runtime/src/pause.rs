//! Why a process does not record for a while: the program has asked for a pause, or it is outside its time window.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use kymo_format::event::{Head, kind};

use crate::hot::{self, Event};
use crate::inside::sampler;
use crate::{process, window};

/// Where the process is in relation to its time window. It only moves forwards.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Stage {
    Before = 1 << 2 | OUTSIDE_WINDOW,
    Inside = 2 << 2,
    After = 3 << 2 | OUTSIDE_WINDOW,
}

const BY_PROGRAM: u8 = 1;
const OUTSIDE_WINDOW: u8 = 2;
const PAUSED: u8 = BY_PROGRAM | OUTSIDE_WINDOW;

/// [`BY_PROGRAM`] and a [`Stage`], if there is a window. It carries over into a forked child.
static STATE: AtomicU8 = AtomicU8::new(0);

#[inline(always)]
pub fn may_be_paused() -> bool {
    STATE.load(Relaxed) & PAUSED != 0
}

#[inline]
pub fn is_paused() -> bool {
    /// No timer opens the window: each call that comes before it looks at the clock.
    #[cold]
    fn is_still_paused() -> bool {
        process::running_session().map(window::stage);
        may_be_paused()
    }
    may_be_paused() && is_still_paused()
}

pub fn is_by_program() -> bool {
    STATE.load(SeqCst) & BY_PROGRAM != 0
}

pub fn is_outside_window() -> bool {
    STATE.load(SeqCst) & OUTSIDE_WINDOW != 0
}

pub fn is_at(stage: Stage) -> bool {
    STATE.load(SeqCst) & !BY_PROGRAM == stage as u8
}

/// Marks in the trace where recording stops or goes on.
fn announce(old: u8, new: u8) {
    if (old & PAUSED == 0) != (new & PAUSED == 0) {
        let head = Head::extended(if new & PAUSED == 0 { kind::RESUME } else { kind::PAUSE }, 0);
        hot::record_always(Event { head, fields: &[], timed: true });
    }
}

pub fn set_by_program(paused: bool) {
    sampler::collect_now();
    let changed = |state| state & !BY_PROGRAM | u8::from(paused);
    let old = STATE.update(SeqCst, SeqCst, changed);
    if old != changed(old) {
        announce(old, changed(old));
        process::update_gate();
    }
}

pub fn advance(stage: Stage) {
    let changed = |state| state & BY_PROGRAM | stage as u8;
    if let Ok(old) = STATE.try_update(SeqCst, SeqCst, |state| (state < changed(state)).then(|| changed(state))) {
        process::renew_ticket();
        announce(old, changed(old));
    }
}
