//! Locks that neither a fork nor a signal handler can turn into a deadlock.

use std::cell::Cell;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::compiler_fence;

use once_cell::race::OnceBox;

use crate::boundary::fork::UNFORKED;
use crate::error::Error;
use crate::session::lock;

thread_local! {
    /// The locks that this thread holds or awaits, by the low half of their addresses.
    static HELD: [Cell<u32>; 8] = const { [const { Cell::new(0) }; 8] };
    static IDS: Cell<(u32, u32)> = const { Cell::new((0, 0)) };
}

/// This process's id, usually without a system call.
pub fn pid() -> u32 {
    Some(UNFORKED.pid.load(Relaxed)).filter(|&pid| pid != 0).unwrap_or_else(std::process::id)
}

/// The kernel's id of this thread, usually without a system call.
pub fn thread_id() -> u32 {
    if IDS.get().0 != pid() {
        IDS.set((pid(), rustix::thread::gettid().as_raw_pid() as u32));
    }
    IDS.get().1
}

/// A mutex that refuses the thread that holds it.
#[derive(Default)]
pub struct Lock<T>(Mutex<T>);

impl<T> Lock<T> {
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> Result<R, Error> {
        struct Mark<'a>(&'a Cell<u32>);
        impl Drop for Mark<'_> {
            fn drop(&mut self) {
                compiler_fence(SeqCst);
                self.0.set(0);
            }
        }
        let key = std::ptr::from_ref(self).addr() as u32 | 1;
        HELD.with(|held| {
            let place = held.iter().find(|place| [0, key].contains(&place.get())).filter(|place| place.get() == 0);
            let place = place.ok_or(Error::invalid(c"the profiler was called from within one of its own calls"))?;
            place.set(key);
            compiler_fence(SeqCst);
            let _mark = Mark(place);
            Ok(work(&mut lock(&self.0)))
        })
    }
}

/// A value of which a forked child makes its own, without ever touching or dropping its parent's.
pub struct PerProcess<T>(OnceBox<Generation<T>>);

struct Generation<T> {
    pid: u32,
    value: Option<T>,
    child: PerProcess<T>,
}

impl<T> PerProcess<T> {
    pub const fn new() -> Self {
        Self(OnceBox::new())
    }

    fn generations(&self) -> impl Iterator<Item = &Generation<T>> {
        std::iter::successors(self.0.get(), |generation| generation.child.0.get())
    }

    /// The value, if this process has made one.
    pub fn get(&self) -> Option<&T> {
        self.generations().last().filter(|last| last.pid == pid())?.value.as_ref()
    }

    pub fn get_or_make(&self, make: impl Fn() -> T) -> &T {
        loop {
            let place = match self.generations().last() {
                Some(Generation { pid: maker, value: Some(value), .. }) if *maker == pid() => return value,
                last => last.map_or(self, |ancestor| &ancestor.child),
            };
            place.0.get_or_init(|| Box::new(Generation { pid: pid(), value: Some(make()), child: Self::new() }));
        }
    }
}

impl<T> Drop for Generation<T> {
    fn drop(&mut self) {
        if self.pid != pid() || self.child.0.get().is_some() {
            std::mem::forget(self.value.take());
        }
    }
}
