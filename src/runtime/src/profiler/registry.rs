//! The open profilers, by handle. Nothing here ever waits, so neither a fork nor a signal can catch it locked.

use std::sync::RwLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use once_cell::race::OnceBox;

use super::Database;
use super::lock::pid;
use crate::boundary::guest;
use crate::error::{Error, Status};
use crate::trouble;

const MOST_OPEN: u64 = 1 << 14;
const FREE: u64 = 0;
/// The slot is being filled or closed.
const BUSY: u64 = 1;

pub const CLOSED: Error = Error::fixed(Status::Handle, c"the profiler's handle is null or closed");

struct Entry {
    database: Box<dyn Database>,
    /// The one process whose exit closes it. A caller's database in a forked child is a copy of the parent's queue.
    closer: Option<u32>,
}

#[derive(Default)]
struct Slot {
    handle: AtomicU64,
    /// Calls hold it for reading. It is only written while the slot is `BUSY`, and only if that needs no wait.
    entry: RwLock<Option<Entry>>,
}

static SLOTS: [OnceBox<Slot>; MOST_OPEN as usize] = [const { OnceBox::new() }; MOST_OPEN as usize];
static OPENED: AtomicU64 = AtomicU64::new(0);

/// `survives_fork` says that the database keeps a child's events apart from its parent's.
pub fn add(database: Box<dyn Database>, survives_fork: bool) -> Result<u64, Error> {
    for (index, slot) in SLOTS.iter().enumerate() {
        let slot = slot.get_or_init(Box::default);
        if slot.handle.compare_exchange(FREE, BUSY, SeqCst, SeqCst).is_err() {
            continue;
        }
        if let Ok(mut entry) = slot.entry.try_write() {
            *entry = Some(Entry { database, closer: (!survives_fork).then(pid) });
            drop(entry);
            let handle = (OPENED.fetch_add(1, SeqCst) + 1) * MOST_OPEN + index as u64;
            slot.handle.store(handle, SeqCst);
            return Ok(handle);
        }
        slot.handle.store(FREE, SeqCst);
    }
    Err(Error::fixed(Status::TooLarge, c"16384 profilers are open already"))
}

fn slot(handle: u64) -> Result<&'static Slot, Error> {
    SLOTS[(handle % MOST_OPEN) as usize].get().filter(|_| handle >= MOST_OPEN).ok_or(CLOSED)
}

pub fn with<T>(handle: u64, work: impl FnOnce(&dyn Database) -> Result<T, Error>) -> Result<T, Error> {
    let slot = slot(handle)?;
    let entry = slot.entry.try_read().map_err(|_| CLOSED)?;
    work(&*entry.as_ref().filter(|_| slot.handle.load(SeqCst) == handle).ok_or(CLOSED)?.database)
}

pub fn close(handle: u64) -> Result<(), Error> {
    let slot = slot(handle)?;
    let closed = with(handle, |database| {
        slot.handle.compare_exchange(handle, BUSY, SeqCst, SeqCst).map(|_| database.close()).map_err(|_| CLOSED)
    })?;
    // If a call is still under way, the slot's next use drops the database.
    drop(slot.entry.try_write().map(|mut entry| entry.take()));
    slot.handle.store(FREE, SeqCst);
    closed
}

/// Closes what the program has left open. A failure has no caller to go to, so it goes to stderr.
pub fn close_at_exit() {
    // A child of `vfork` runs in its parent's memory.
    if std::process::id() != pid() {
        return;
    }
    for slot in SLOTS.iter().map_while(OnceBox::get) {
        let handle = slot.handle.load(SeqCst);
        let is_ours = |entry: &Entry| entry.closer.is_none_or(|closer| closer == pid());
        if slot.entry.try_read().is_ok_and(|entry| entry.as_ref().is_some_and(is_ours))
            && let Err(error) = close(handle)
            && error != CLOSED
        {
            guest::visit(|guest| trouble::say(guest, format_args!("a profiler was not closed at exit: {error}")));
        }
    }
}
