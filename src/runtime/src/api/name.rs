//! Names, the events that need nothing else, and guards for regions.

use std::marker::PhantomData;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};

use kymo_format::event::op;
use kymo_format::general::Phase;

use super::{Arg, Event};
use crate::boundary::c_api::{kymo_complete, kymo_counter};
use crate::error::Status;
use crate::{hot, names};

/// An interned name. The same text gives the same name, in every thread and in forked children.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Name(pub(crate) u32);

impl Name {
    /// Copies the text. One of more than 1 MiB gives a name that records nothing, which `kymo info` counts.
    #[inline]
    pub fn new(text: &str) -> Self {
        Self(names::id(text.as_bytes()))
    }

    /// Also notes where in the source the name is used. The first location of a name holds.
    pub fn at(text: &str, file: &str, line: u32) -> Self {
        let name = Self::new(text);
        names::locate(name.0, file.as_bytes(), line);
        name
    }

    /// The `kymo_name` that C knows it by.
    pub fn id(self) -> u32 {
        self.0
    }

    /// Opens a region on this thread, until the guard is dropped.
    #[inline]
    pub fn scope(self) -> Region {
        self.begin();
        Region { name: self, on_its_thread: PhantomData }
    }

    /// [`Self::scope`] with arguments on its begin. If one of them is invalid, the region has none.
    #[inline]
    pub fn scope_with(self, args: &[Arg<'_>]) -> Region {
        // A begin that is too large is counted as lost instead, and leaves a gap that its end closes.
        if Event::new(Phase::Begin, self).args(args).record().is_err_and(|error| error.status == Status::Invalid) {
            self.begin();
        }
        Region { name: self, on_its_thread: PhantomData }
    }

    /// Opens a region on this thread.
    #[inline]
    pub fn begin(self) {
        hot::record_named(op::BEGIN, self.0);
    }

    /// Closes this thread's innermost open region of this name.
    #[inline]
    pub fn end(self) {
        hot::record_named(op::END, self.0);
    }

    /// Marks a moment.
    #[inline]
    pub fn instant(self) {
        hot::record_named(op::INSTANT, self.0);
    }

    /// Records the present value of a quantity.
    #[inline]
    pub fn counter(self, value: f64) {
        kymo_counter(self.0, value);
    }

    /// Records a whole region of this thread, with times from [`crate::now`]. Such regions may overlap.
    #[inline]
    pub fn complete(self, start_ns: u64, duration_ns: u64) {
        kymo_complete(self.0, start_ns, duration_ns);
    }
}

impl From<&str> for Name {
    #[inline]
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

/// Ends its region when it is dropped. A region belongs to its thread, so this is not `Send`.
#[derive(Debug)]
#[must_use = "the region ends when this is dropped"]
pub struct Region {
    name: Name,
    on_its_thread: PhantomData<*const ()>,
}

impl Drop for Region {
    #[inline]
    fn drop(&mut self) {
        self.name.end();
    }
}

/// What [`name!`](crate::name) keeps for one place in the source. Threads that race to fill it get the same name.
#[doc(hidden)]
pub struct Site {
    id: AtomicU32,
    text: &'static str,
    file: &'static str,
    line: u32,
}

impl Site {
    pub const fn new(text: &'static str, file: &'static str, line: u32) -> Self {
        Self { id: AtomicU32::new(0), text, file, line }
    }

    #[inline]
    pub fn name(&self) -> Name {
        match self.id.load(Acquire) {
            0 => self.intern(),
            id => Name(id),
        }
    }

    #[cold]
    fn intern(&self) -> Name {
        let name = Name::at(self.text, self.file, self.line);
        self.id.store(name.0, Release);
        name
    }
}

/// The [`Name`] of a constant text, interned once with its location.
#[macro_export]
macro_rules! name {
    ($text:expr $(,)?) => {{
        static SITE: $crate::Site = $crate::Site::new($text, ::core::file!(), ::core::line!());
        SITE.name()
    }};
}

/// Opens a region and gives its guard, as in `let _solve = kymo::scope!("solve", "cells" = 4096);`.
///
/// The name and the keys are interned once.
#[macro_export]
macro_rules! scope {
    ($text:expr $(,)?) => {
        $crate::name!($text).scope()
    };
    ($text:expr, $($key:literal = $value:expr),+ $(,)?) => {
        $crate::name!($text).scope_with(&[$($crate::Arg::new($crate::name!($key), $value)),+])
    };
}
