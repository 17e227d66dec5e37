//! The entries and exits of functions that the compiler has instrumented.
//!
//! Each thread keeps its own table of them and its own stack of calls, so the usual case touches nothing that is shared.

mod table;

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, compiler_fence};

use kymo_format::category::{FUNCTION, UNNAMED_FUNCTION};
use kymo_format::event::{Head, op};
use kymo_format::nesting::MAX_DEPTH;
use kymo_format::site::Site;

pub use self::table::Table;
use self::table::{Call, DOUBTFUL, OFF, Skipped};
use super::code::Code;
use super::selection::{self, Listed};
use crate::boundary::clock::Clock;
use crate::boundary::fork::UNFORKED;
use crate::boundary::guest;
use crate::boundary::thread_local::{fixed_writer, stack_address, writer, writer_with_key};
use crate::hot::{self, Event};
use crate::{names, pause, process};

/// Gives each function of a site's module.
pub trait Lister: Copy {
    fn list(self, site: &Site, each: &mut dyn FnMut(Listed<'_>));
}

pub static ARE_IN_USE: AtomicBool = AtomicBool::new(false);

/// `None` if it has to be asked again.
#[cold]
fn look_up(address: usize, lister: impl Lister) -> Option<u32> {
    if guest::is_visiting() {
        return None;
    }
    let Some(session) = process::session_for_probe() else { return process::is_disabled().then_some(OFF) };
    guest::visit(|guest| {
        let site = Code::get(guest).site_of(guest, address as u64).unwrap_or_default();
        let name = names::intern_at(FUNCTION, UNNAMED_FUNCTION.as_bytes(), Some(&site));
        let is_unwanted =
            |_: &str, _: &[u8]| !selection::is_wanted(guest, session, &site, |each| lister.list(&site, each));
        if names::is_excluded(name, is_unwanted) { OFF } else { name }
    })
}

#[inline(always)]
fn begin(name: u32) -> u64 {
    if process::is_paused() { 0 } else { hot::record_few(Head::named(op::BEGIN, name), [], true) }
}

/// `None` for a signal handler that has interrupted this thread in here.
fn with_table<T>(work: impl FnOnce(&mut Table) -> T) -> Option<T> {
    let ticket = UNFORKED.ticket.load(Relaxed);
    let mut place = writer().inside.functions.try_borrow_mut().ok()?;
    writer().inside.in_functions_at.set(stack_address());
    compiler_fence(SeqCst);
    let table = match &mut *place {
        Some(table) if table.ticket == ticket && ticket != 0 => table,
        stale => Table::renew(stale, ticket),
    };
    let result = work(table);
    compiler_fence(SeqCst);
    Some(result)
}

/// The usual cases of an entry or an exit, which call nothing. `None` asks for the general way.
///
/// `work` gets the table, and a way to record a begin or an end.
#[inline(always)]
fn try_quickly(work: impl FnOnce(&mut Table, &dyn Fn(Head) -> Option<u64>) -> Option<()>) -> Option<()> {
    let ticket = UNFORKED.ticket.load(Relaxed);
    let writer = writer_with_key(ticket)?;
    let mut place = writer.inside.functions.try_borrow_mut().ok()?;
    writer.inside.in_functions_at.set(stack_address());
    let table = place.as_deref_mut().filter(|table| table.ticket == ticket)?;
    compiler_fence(SeqCst);
    let done =
        work(table, &|head| writer.try_record(ticket, Clock::CycleCounter, Event { head, fields: &[], timed: true }));
    compiler_fence(SeqCst);
    done
}

/// A call that the table knows nothing of.
#[cold]
#[inline(never)]
fn record_apart(op: u32, address: usize, lister: impl Lister) {
    if let Some(name) = look_up(address, lister).filter(|&name| name != OFF && !process::is_paused()) {
        writer().inside.apart.update(|[a, b, c, d]| if op == op::BEGIN { [name, a, b, c] } else { [b, c, d, OFF] });
        hot::record_few(Head::named(op, name), [], true);
    }
}

#[inline(always)]
fn is_skipped(address: usize) -> bool {
    let skips = |table: &Table| {
        table.skipped.0[Skipped::place(address)] == address && table.ticket == UNFORKED.ticket.load(Relaxed)
    };
    fixed_writer().is_some_and(|writer| {
        writer.inside.functions.try_borrow().is_ok_and(|table| table.as_deref().is_some_and(skips))
    })
}

#[inline(always)]
pub fn enter(address: usize, lister: impl Lister, stack: usize) {
    if !is_skipped(address) {
        enter_timed(address, lister, stack);
    }
}

#[inline(always)]
pub fn exit(address: usize, lister: impl Lister) {
    if !is_skipped(address) {
        exit_timed(address, lister);
    }
}

/// This and the next three are `extern "C"` so that they can't unwind, and can be jumped to.
#[inline(never)]
extern "C" fn enter_timed<L: Lister>(address: usize, lister: L, stack: usize) {
    let entered = try_quickly(|table, record| {
        let slot = table.try_slot_of(address)?;
        let (function, calls) = (table.slots.get_mut(slot)?, &mut table.calls);
        let name = function.name;
        if function.address != address || name as i32 <= 0 || calls.len() == calls.capacity() || pause::may_be_paused()
        {
            return None;
        }
        let (began, depth) = (record(Head::named(op::BEGIN, name))?, calls.len());
        function.open += 1;
        // Asked again, since the compiler can't see that recording has left the room as it was.
        (depth != calls.capacity()).then(|| calls.push(Call { address, stack, began, name, slot: slot as u32 }))
    });
    entered.unwrap_or_else(|| enter_slowly(address, lister, stack));
}

#[inline(never)]
extern "C" fn exit_timed<L: Lister>(address: usize, lister: L) {
    let left = try_quickly(|table, record| {
        let &Call { began, name, slot, .. } = table.calls.last().filter(|call| call.address == address)?;
        let function = table.slots.get_mut(slot as usize)?;
        if began == 0 || function.open == 1 && function.calls >= table.frequent {
            return None;
        }
        function.add_call(began, record(Head::named(op::END, name))?);
        table.calls.pop().map(drop)
    });
    left.unwrap_or_else(|| exit_slowly(address, lister));
}

#[inline(never)]
extern "C" fn enter_slowly<L: Lister>(address: usize, lister: L, stack: usize) {
    let entered = with_table(|table| {
        let mut slot = table.slot_of(address);
        if table.slots[slot].address != address || table.slots[slot].name & DOUBTFUL != 0 {
            let Some(found) = table.add(address, lister) else { return };
            slot = found;
        }
        let function = &mut table.slots[slot];
        let name = function.name & !DOUBTFUL;
        if function.name == OFF {
            table.skipped.0[Skipped::place(address)] = address;
        } else if name != OFF && (table.calls.len() < table.calls.capacity() || make_room(&mut table.calls)) {
            function.open += 1;
            table.calls.push(Call { address, stack, began: begin(name), name, slot: slot as u32 });
        }
    });
    entered.unwrap_or_else(|| record_apart(op::BEGIN, address, lister));
}

#[cold]
fn make_room(calls: &mut Vec<Call>) -> bool {
    // A signal handler that jumps away must not find it half moved.
    calls.len() < MAX_DEPTH && guest::visit(|_| calls.try_reserve(64).is_ok()) == Some(true)
}

#[inline(never)]
extern "C" fn exit_slowly<L: Lister>(address: usize, lister: L) {
    let left = with_table(|table| {
        if table.calls.last().is_some_and(|call| call.address == address) {
            table.end_innermost();
        } else if table.slots[table.slot_of(address)].open > 0 {
            table.end_from(table.calls.iter().rposition(|call| call.address == address));
        }
    });
    left.unwrap_or_else(|| record_apart(op::END, address, lister));
}

/// The thread goes on in the frame with this stack pointer, and so leaves all that are deeper.
///
/// Inlined functions have the pointer of the function around them. None of them can be the target of a `longjmp`.
pub fn jump_to(stack: usize, leaves_inlined: bool) {
    let own = &writer().inside;
    if own.functions.take_back_from(own.in_functions_at.get(), stack as u64) {
        for name in own.apart.take().into_iter().filter(|&name| name != OFF) {
            hot::record_few(Head::named(op::END, name), [], true);
        }
        with_table(Table::count_open);
    }
    if writer().inside.functions.try_borrow().is_ok_and(|table| table.is_some()) {
        with_table(|table| {
            let target = table.calls.iter().position(|call| call.stack <= stack);
            let stays = |target: usize| table.calls[target].stack == stack;
            table.end_from(match target {
                Some(target) if leaves_inlined => Some(target + usize::from(stays(target))),
                _ => table.calls.iter().position(|call| call.stack < stack),
            });
        });
    }
}

/// For a thread or a process that ends within its functions, as by `exit`.
pub fn end_all() {
    if ARE_IN_USE.load(Relaxed) && !guest::is_visiting() && process::started_session().is_some() {
        jump_to(usize::MAX, false);
    }
}
