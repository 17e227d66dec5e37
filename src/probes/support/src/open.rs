//! The regions that are open on a thread, for runtimes that don't name a region again when it ends.

use std::cell::Cell;
use std::mem::ManuallyDrop;

use crate::keeping_errno;
use crate::recorder::{self, NO_NAME};

const SHALLOW: usize = 32;

/// The key that its end will come with, and the name of the begin that was recorded, if any was.
type Region = (usize, u32);

/// It has no destructor, since regions may come after those of a thread. It holds memory only while deep.
struct Open {
    /// Of the innermost regions, which are in `inner`.
    count: Cell<usize>,
    inner: [Cell<Region>; SHALLOW],
    outer: ManuallyDrop<Cell<Vec<Region>>>,
}

/// The reference can't leave its thread.
#[inline(always)]
fn open() -> &'static Open {
    thread_local! {
        static OPEN: Open = const {
            let outer = ManuallyDrop::new(Cell::new(Vec::new()));
            Open { count: Cell::new(0), inner: [const { Cell::new((0, NO_NAME)) }; _], outer }
        };
    }
    // SAFETY: with no destructor, the value lasts as long as its thread.
    unsafe { &*std::hint::black_box(OPEN.with(std::ptr::from_ref)) }
}

impl Open {
    /// Lets `change` work on all the regions, and leaves room in `inner` for more.
    #[cold]
    #[inline(never)]
    fn rearrange<T>(&self, change: impl FnOnce(&mut Vec<Region>) -> T) -> T {
        keeping_errno(|| {
            let mut all = self.outer.take();
            all.extend(self.inner[..self.count.take()].iter().map(Cell::get));
            let result = change(&mut all);
            let inner = all.drain(all.len().saturating_sub(SHALLOW / 2)..);
            self.count.set(self.inner.iter().zip(inner).map(|(place, region)| place.set(region)).count());
            self.outer.set(if all.is_empty() { Vec::new() } else { all });
            result
        })
    }

    /// `Err` has the innermost region's key, if that is at hand.
    #[inline(always)]
    fn pop(&self, key: usize) -> Result<u32, Option<usize>> {
        let last = self.count.get().wrapping_sub(1);
        let (own, name) = self.inner.get(last).ok_or(None)?.get();
        (own == key).then(|| self.count.set(last)).map(|()| name).ok_or(Some(own))
    }
}

/// Keeps a region whose begin is recorded already, or else has [`NO_NAME`].
#[inline(always)]
pub fn push(key: usize, name: u32) {
    let (open, region) = (open(), (key, name));
    match open.inner.get(open.count.get()) {
        Some(place) => {
            open.count.update(|count| count + 1);
            place.set(region);
        }
        None => open.rearrange(|all| all.push(region)),
    }
}

#[inline(always)]
pub fn begin(key: usize, name: u32) {
    push(key, recorder::begin_region(name));
}

/// Ends the innermost region with this key.
#[inline(always)]
pub fn end(key: usize) {
    let remove =
        |all: &mut Vec<Region>| all.iter().rposition(|(own, _)| *own == key).map_or(NO_NAME, |at| all.remove(at).1);
    recorder::end_region(open().pop(key).unwrap_or_else(|_| open().rearrange(remove)));
}

/// Ends the innermost region, if it has this key.
#[inline(always)]
pub fn end_if_innermost(key: usize) {
    recorder::end_region(match open().pop(key) {
        Ok(name) => name,
        Err(Some(_)) => NO_NAME,
        Err(None) => open().rearrange(|all| all.pop_if(|(own, _)| *own == key).map_or(NO_NAME, |(_, name)| name)),
    });
}
