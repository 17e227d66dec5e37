//! What is known of each construct in the program's code. It is worked out when the construct is first met.

use std::ptr;

use kymo_format::site::openmp::Construct;
use kymo_probe_support::keeping_errno;
use once_cell::race::OnceBox;

use crate::boundary::thunks;
use crate::frames::Thread;
use crate::recorder::{self, NO_NAME};
use crate::registry::Registry;
use crate::runtimes::{self, Module, Runtime};

/// Whole teams read it, so it shares no cache line with the program's data.
#[repr(align(64))]
pub struct Place {
    pub construct: Construct,
    /// The start of an outlined function, or an address within a call.
    pub address: usize,
    pub module: &'static Module,
    pub name: u32,
    /// Whether the compiler has told its function and line.
    pub is_described: bool,
    /// Only of a parallel region.
    fork_join: Option<Box<Place>>,
    thunk: OnceBox<Option<usize>>,
}

static PLACES: Registry<Place> = Registry::new();

impl Place {
    /// `describe` is called when a place that is recorded is first met, and says whether it could.
    #[inline(always)]
    pub fn described(
        thread: &Thread,
        construct: Construct,
        address: usize,
        describe: impl FnOnce() -> bool,
    ) -> &'static Self {
        PLACES.get_or_make([address, runtimes::epoch() << 8 | construct as usize], || {
            let module = Module::at(address, thread);
            let new = |construct, name, fork_join| Self {
                construct,
                address,
                module,
                name,
                is_described: false,
                fork_join,
                thunk: OnceBox::new(),
            };
            let name = if module.is_runtime_or_probe { NO_NAME } else { recorder::name(construct, address) };
            // Without its threads' work, all of a region would count as forking and joining. So both go together.
            let fork_join = (construct == Construct::Parallel).then(|| {
                let name = if name == NO_NAME { name } else { recorder::name(Construct::ForkJoin, address) };
                Box::new(new(Construct::ForkJoin, name, None))
            });
            if name != NO_NAME {
                module.name_runtime();
            }
            Self { is_described: name != NO_NAME && describe(), ..new(construct, name, fork_join) }
        })
    }

    #[inline(always)]
    pub fn at(thread: &Thread, construct: Construct, address: usize) -> &'static Self {
        Self::described(thread, construct, address, || false)
    }

    /// The place of a call, by its return address. An outlined function that ends with a jump to the runtime leaves
    /// none of the program's, and some callbacks come with none: then that function stands in.
    #[inline(always)]
    pub fn of_call(thread: &Thread, construct: Construct, caller: usize) -> &'static Self {
        let place = Self::at(thread, construct, caller.saturating_sub(1));
        match place.module.is_runtime_or_probe.then(|| thread.outlined()).flatten() {
            Some(outlined) => Self::at(thread, construct, outlined.address),
            None => place,
        }
    }

    /// Another construct at the same place.
    #[inline(always)]
    pub fn beside(&self, thread: &Thread, construct: Construct) -> &'static Self {
        Self::at(thread, construct, self.address)
    }

    /// The whole of a parallel region.
    #[inline(always)]
    pub fn fork_join(&'static self) -> &'static Self {
        self.fork_join.as_deref().unwrap_or(self)
    }

    #[inline(always)]
    pub fn runtime(&self) -> Option<&'static Runtime> {
        self.module.runtime
    }

    /// What the runtime is to call in place of the outlined function, which starts inside `work`.
    #[inline(always)]
    pub fn thunk(&'static self, work: Option<Construct>) -> Option<usize> {
        *self.thunk.get_or_init(|| keeping_errno(|| Box::new(thunks::assign(self, work))))
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        let identity = |place: &Self| (place.construct, place.address, place.name, place.runtime().map(ptr::from_ref));
        identity(self) == identity(other)
    }
}
