//! The regions that are open on a thread, for runtimes that don't name a region again when it ends.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use smallvec::SmallVec;

use crate::keeping_errno;
use crate::recorder::{self, NO_NAME};

/// Each with the key that its end will come with, and the name of the begin that was recorded, if any was.
type Regions = SmallVec<[(usize, u32); 16]>;

/// Gives `None` to a signal handler that has interrupted it. Nothing is borrowed while the recorder runs.
#[inline(always)]
fn with_regions<T>(work: impl FnOnce(&mut Regions) -> Option<T>) -> Option<T> {
    thread_local! {
        // It has no destructor, since regions may come after those of a thread. It holds memory only while deep.
        static OPEN: RefCell<ManuallyDrop<Regions>> = const { RefCell::new(ManuallyDrop::new(SmallVec::new_const())) };
    }
    OPEN.with(|open| work(&mut *open.try_borrow_mut().ok()?))
}

/// Keeps a region whose begin is recorded already, or else has [`NO_NAME`].
#[inline(always)]
pub fn push(key: usize, name: u32) {
    let pushed = with_regions(|regions| {
        match regions.len() < regions.capacity() {
            true => regions.push((key, name)),
            false => keeping_errno(|| regions.push((key, name))),
        }
        Some(())
    });
    if pushed.is_none() {
        recorder::end_region(name);
    }
}

#[inline(always)]
pub fn begin(key: usize, name: u32) {
    push(key, recorder::begin_region(name));
}

/// Ends the innermost region with this key.
#[inline(always)]
pub fn end(key: usize) {
    end_at(|regions| regions.iter().rposition(|(own, _)| *own == key));
}

/// Ends the innermost region, if it has this key.
#[inline(always)]
pub fn end_if_innermost(key: usize) {
    end_at(|regions| regions.len().checked_sub(1).filter(|&last| regions[last].0 == key));
}

#[inline(always)]
fn end_at(find: impl FnOnce(&Regions) -> Option<usize>) {
    let name = with_regions(|regions| {
        let place = find(regions)?;
        let (_, name) = if place + 1 == regions.len() { regions.pop()? } else { regions.remove(place) };
        if regions.spilled() && regions.is_empty() {
            regions.shrink_to_fit();
        }
        Some(name)
    });
    recorder::end_region(name.unwrap_or(NO_NAME));
}
