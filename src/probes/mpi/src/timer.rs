//! The part of a call that needs no knowledge of the ABI: its begin, the real call, and its end.

use std::cell::Cell;
use std::ffi::c_int;

use crate::boundary::recorder::{self, PAUSED};
use crate::names::LEFT_OUT;

pub struct Timer<'a> {
    name: u32,
    /// As it was at the begin, so that a call is recorded whole or not at all. Also set for one that is left out.
    pub paused: bool,
    /// 0 if the begin was not recorded.
    pub begun_at: u64,
    /// The kind and size of the message that the begin named. It goes with the end, which saves a call to the recorder.
    pub last_detail: Cell<Option<(u8, u64)>>,
    real: &'a dyn Fn() -> c_int,
}

impl<'a> Timer<'a> {
    #[inline(always)]
    pub fn new(name: u32, real: &'a dyn Fn() -> c_int) -> Self {
        Self { name, paused: false, begun_at: 0, last_detail: Cell::new(None), real }
    }

    /// `record` gets the name, and returns what [`recorder::begin`] does.
    #[inline(always)]
    pub fn begin_by(&mut self, record: impl FnOnce(u32) -> u64) {
        let ticks = if self.name == LEFT_OUT { PAUSED } else { record(self.name) };
        self.paused = ticks == PAUSED;
        self.begun_at = if self.paused { 0 } else { ticks };
    }

    #[inline(always)]
    pub fn begin(&mut self) {
        self.begin_by(|name| recorder::begin(name));
    }

    #[inline(always)]
    pub fn forward(&self) -> c_int {
        (self.real)()
    }

    /// Returns the end's ticks, or 0 if it was not recorded.
    #[inline(always)]
    pub fn end(&self) -> u64 {
        match self.last_detail.get() {
            Some((kind, bytes)) => recorder::end_with(self.name, kind, bytes),
            None if self.paused => 0,
            None => recorder::end(self.name),
        }
    }

    /// Ends a call that began as a poll.
    #[inline(always)]
    pub fn end_poll(&self, is_fruitless: bool) {
        if is_fruitless && !self.paused {
            recorder::end_poll(self.name, self.begun_at, false);
        } else {
            self.end();
        }
    }

    #[inline(always)]
    pub fn time(mut self) -> c_int {
        self.begin();
        let code = self.forward();
        self.end();
        code
    }

    /// For a call that must not break up a run of polls.
    #[inline(always)]
    pub fn time_query(mut self) -> c_int {
        self.begin_by(|name| recorder::begin_poll(name, None, true));
        let code = self.forward();
        if !self.paused {
            recorder::end_poll(self.name, self.begun_at, true);
        }
        code
    }
}
