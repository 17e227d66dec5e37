//! Which definition of a function a call goes to: the one that its caller would be bound to without the probe.
//!
//! An MPI that the process started with serves every caller. One that was loaded later may have rivals in other local
//! scopes, such as a serial stub, so there the return address decides.

use std::cell::Cell;
use std::ffi::CStr;
use std::io::Write;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{PoisonError, RwLock};

use once_cell::race::OnceBox;

use super::library::Library;
use super::loader::{Address, Object, definition_in, global_definition};
use super::{keeping_errno, loaded, recorder};

/// Stands for a caller of which nothing is known.
const ANYONE: usize = 0;

/// MPI was first met outside the global scope. Open MPI moves there as it starts, but by then callers are bound.
static BEGAN_LOCAL: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// The last return address on this thread that led to a definition.
    static LAST_CALLER: Cell<usize> = const { Cell::new(ANYONE) };
}

#[derive(Clone, Copy)]
pub struct Resolved {
    pub address: usize,
    pub name: u32,
    /// `None` if the arguments must not be read.
    pub library: Option<&'static Library>,
}

struct Route {
    callers: Range<usize>,
    /// [`loaded::unloads`] when it was found.
    unloads: u64,
    target: Option<Resolved>,
}

pub struct Function {
    symbol: &'static CStr,
    for_all: OnceBox<Resolved>,
    /// Never locked across a call to the loader, whose own lock a calling constructor holds.
    routes: RwLock<Vec<Route>>,
}

impl Function {
    pub const fn new(symbol_with_nul: &'static str) -> Self {
        let Ok(symbol) = CStr::from_bytes_with_nul(symbol_with_nul.as_bytes()) else { panic!("not a C string") };
        Self { symbol, for_all: OnceBox::new(), routes: RwLock::new(Vec::new()) }
    }

    #[inline(always)]
    pub fn resolve(&self, caller: usize) -> Option<Resolved> {
        self.for_all.get().copied().or_else(|| self.resolve_by_caller(caller))
    }

    #[cold]
    #[inline(never)]
    fn resolve_by_caller(&self, caller: usize) -> Option<Resolved> {
        keeping_errno(|| {
            let unloads = loaded::unloads();
            // After a tail call the return address is that of the caller's caller, who may know nothing of MPI.
            let found = (self.route(caller, unloads).inspect(|_| LAST_CALLER.set(caller)))
                .or_else(|| self.route(LAST_CALLER.get(), unloads))
                .or_else(|| self.route(ANYONE, unloads));
            if found.is_none() {
                self.report_missing();
            }
            found
        })
    }

    fn route(&self, caller: usize, unloads: u64) -> Option<Resolved> {
        let applies = |route: &&Route| route.unloads == unloads && route.callers.contains(&caller);
        if let Some(route) = self.routes.read().unwrap_or_else(PoisonError::into_inner).iter().find(applies) {
            return route.target;
        }
        let global = global_definition(self.symbol);
        if let Some(address) = global.filter(|address| loaded::was_there_at_start(address.addr().get())) {
            return Some(*self.for_all.get_or_init(|| Box::new(self.bind(address))));
        }
        let (callers, address) = self.search(caller, global);
        let target = address.map(|address| self.bind(address));
        // A process that has no MPI yet may still load one.
        if target.is_some() || caller != ANYONE {
            let mut routes = self.routes.write().unwrap_or_else(PoisonError::into_inner);
            routes.retain(|route| route.unloads == unloads);
            routes.push(Route { callers, unloads, target });
        }
        target
    }

    /// Returns the definition, and all the callers that it holds for.
    fn search(&self, caller: usize, global: Option<Address>) -> (Range<usize>, Option<Address>) {
        if global_definition(c"MPI_Init").is_none() {
            BEGAN_LOCAL.store(true, Relaxed);
        }
        let objects = loaded::all();
        let place_of = |address: usize| objects.iter().position(|object| object.span.contains(&address));
        let definition = |object| definition_in(object, self.symbol);
        let Some(place) = place_of(caller) else {
            let any = || global.or_else(|| objects.iter().find_map(definition));
            return (caller..caller + 1, (caller == ANYONE).then(any).flatten());
        };
        let global_came_first = !BEGAN_LOCAL.load(Relaxed)
            && global.and_then(|address| place_of(address.addr().get())).is_some_and(|other| other < place);
        let address = match loaded::dependants(&objects, place).find_map(definition) {
            Some(_) if global_came_first => global,
            Some(local) => Some(local),
            None => global.filter(|_| loaded::mentions(caller, self.symbol)),
        };
        (objects[place].span.clone(), address)
    }

    fn bind(&self, address: Address) -> Resolved {
        // Only to keep it loaded.
        Object::containing(address);
        let name = recorder::intern(self.symbol.to_bytes());
        Resolved { address: address.addr().get(), name, library: Library::behind(address, self.symbol) }
    }

    /// Only a program that looks MPI's functions up by itself, or refers to them weakly, gets here.
    fn report_missing(&self) {
        static SAID: AtomicBool = AtomicBool::new(false);
        if !SAID.swap(true, Relaxed) {
            let line = format!("kymo: {} fails, since no loaded library has it\n", self.symbol.to_string_lossy());
            let _ = std::io::stderr().write_all(line.as_bytes());
        }
    }
}
