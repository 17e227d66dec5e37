//! What one thread knows of instrumented functions: their names, their sums for throttling, and the open calls.

use std::sync::atomic::Ordering::SeqCst;

use kymo_format::event::{Head, op};
use kymo_format::record::{Record, Throttled};

use super::{ARE_IN_USE, Lister, look_up};
use crate::boundary::{guest, hooks};
use crate::inside::code;
use crate::session::Session;
use crate::{hot, names, process};

/// The name of a function that is not recorded.
pub const OFF: u32 = 0;
/// Added to a name that must be looked up again before it is used.
pub const DOUBTFUL: u32 = 1 << 31;
const FIRST_SLOTS: usize = 64;

#[derive(Clone, Copy, Default)]
pub struct Function {
    /// 0 in a free slot.
    pub address: usize,
    pub name: u32,
    /// How often it is on the stack.
    pub open: u32,
    pub calls: u64,
    /// Of the outermost calls.
    ticks: u64,
}

#[derive(Clone, Copy)]
pub struct Call {
    pub address: usize,
    /// The function's stack pointer at its entry.
    pub stack: usize,
    /// 0 if its begin was not recorded.
    pub began: u64,
    pub name: u32,
    pub slot: u32,
}

/// Some of the functions that are off, by a few bits of their addresses.
pub struct Skipped(pub [usize; 256]);

impl Default for Skipped {
    fn default() -> Self {
        Self([0; 256])
    }
}

impl Skipped {
    #[inline(always)]
    pub fn place(address: usize) -> usize {
        (address >> 4) % 256
    }
}

#[derive(Default)]
pub struct Table {
    /// The ticket and the epoch for which the names hold, and the session of the calls.
    pub ticket: u64,
    epoch: Option<u64>,
    session: Option<&'static Session>,
    /// A power of two, at most half of them in use.
    pub slots: Vec<Function>,
    used: usize,
    pub calls: Vec<Call>,
    /// Above so many calls, a function may be throttled.
    pub frequent: u64,
    short_ticks: Option<u64>,
    pub skipped: Skipped,
}

impl Function {
    #[inline(always)]
    pub fn add_call(&mut self, began: u64, ended: u64) {
        (self.open, self.calls) = (self.open - 1, self.calls + 1);
        if self.open == 0 {
            self.ticks += ended.saturating_sub(began);
        }
    }
}

impl Table {
    #[cold]
    #[inline(never)]
    pub fn renew(place: &mut Option<Box<Self>>, ticket: u64) -> &mut Box<Self> {
        let table = place.get_or_insert_with(|| {
            ARE_IN_USE.store(true, SeqCst);
            guest::visit(|_| hooks::watch_thread());
            Box::new(Self { slots: vec![Function::default(); FIRST_SLOTS], ..Self::default() })
        });
        let (epoch, session) = (code::epoch(), process::running_session());
        let is_forked = table.session.is_some_and(|own| session.is_none_or(|session| !std::ptr::eq(own, session)));
        if is_forked {
            table.calls.iter_mut().for_each(|call| call.began = 0);
        }
        let all_may_differ = is_forked || epoch.is_none() || epoch != table.epoch;
        for function in table.slots.iter_mut().filter(|function| function.address != 0) {
            if all_may_differ || names::is_throttled(function.name) {
                function.name |= DOUBTFUL;
            }
        }
        if all_may_differ {
            table.skipped = Skipped::default();
        }
        (table.ticket, table.epoch, table.session) = (ticket, epoch, session);
        table
    }

    /// The function's slot, or the free one where it belongs.
    #[inline(always)]
    pub fn try_slot_of(&self, address: usize) -> Option<usize> {
        let mask = self.slots.len().wrapping_sub(1);
        let mut slot = address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40 & mask;
        while ![address, 0].contains(&self.slots.get(slot)?.address) {
            slot = (slot + 1) & mask;
        }
        Some(slot)
    }

    pub fn slot_of(&self, address: usize) -> usize {
        self.try_slot_of(address).expect("a table always has slots")
    }

    /// For a table that was left in the middle of an entry or an exit.
    pub fn count_open(&mut self) {
        self.slots.iter_mut().for_each(|function| function.open = 0);
        self.calls.iter().for_each(|call| self.slots[call.slot as usize].open += 1);
    }

    fn grow(&mut self) -> Option<()> {
        let mut slots = Vec::new();
        slots.try_reserve_exact(2 * self.slots.len()).ok()?;
        slots.resize(2 * self.slots.len(), Function::default());
        for function in std::mem::replace(&mut self.slots, slots).into_iter().filter(|function| function.address != 0) {
            let slot = self.slot_of(function.address);
            self.slots[slot] = function;
        }
        (0..self.calls.len()).for_each(|depth| self.calls[depth].slot = self.slot_of(self.calls[depth].address) as u32);
        Some(())
    }

    #[cold]
    #[inline(never)]
    pub fn add(&mut self, address: usize, lister: impl Lister) -> Option<usize> {
        // A recursion goes on as it began, so that its entries and exits pair up.
        if self.slots[self.slot_of(address)].open > 0 {
            return Some(self.slot_of(address));
        }
        if 2 * self.used >= self.slots.len() {
            guest::visit(|_| self.grow())??;
        }
        let (name, slot) = (look_up(address, lister)?, self.slot_of(address));
        self.session = process::running_session();
        let throttle = self.session.and_then(|session| session.chosen.settings.throttle);
        self.frequent = throttle.map_or(u64::MAX, |throttle| throttle.calls);
        let function = &mut self.slots[slot];
        self.used += usize::from(function.address == 0);
        if function.name & !DOUBTFUL != name {
            (function.calls, function.ticks) = (0, 0);
        }
        (function.address, function.name) = (address, if self.epoch.is_some() { name } else { name | DOUBTFUL });
        Some(slot)
    }

    #[inline(always)]
    pub fn end_innermost(&mut self) {
        let Some(Call { began, name, slot, .. }) = self.calls.pop() else { return };
        let function = &mut self.slots[slot as usize];
        if began == 0 {
            return function.open -= 1;
        }
        function.add_call(began, hot::record_few(Head::named(op::END, name), [], true));
        if function.open == 0 && function.calls > self.frequent {
            self.judge(slot as usize);
        }
    }

    #[cold]
    #[inline(never)]
    pub fn end_from(&mut self, depth: Option<usize>) {
        while depth.is_some_and(|depth| self.calls.len() > depth) {
            self.end_innermost();
        }
    }

    /// Throttles a frequent function if it is short.
    #[inline(never)]
    fn judge(&mut self, slot: usize) {
        let Some((session, throttle)) = self.session.and_then(|own| Some((own, own.chosen.settings.throttle?))) else {
            return;
        };
        let short_ticks = *self.short_ticks.get_or_insert_with(|| session.ticks_in(throttle.per_call_ns));
        let function = &mut self.slots[slot];
        if function.ticks < short_ticks.saturating_mul(function.calls) {
            let name = std::mem::replace(&mut function.name, OFF) & !DOUBTFUL;
            if names::throttle(name) {
                guest::visit(|guest| session.define(guest, &Record::Throttled(Throttled { name }).to_bytes()));
                process::renew_ticket();
            }
        }
    }
}
