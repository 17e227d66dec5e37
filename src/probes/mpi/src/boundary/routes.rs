//! Which definition of a function a call goes to: the one that its caller would be bound to without the probe.
//!
//! An MPI that the process started with serves every caller. One that was loaded later may have rivals in other local
//! scopes, such as a serial stub, so there the return address decides.

use std::cell::Cell;
use std::ffi::CString;
use std::io::Write;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{PoisonError, RwLock};

use once_cell::race::OnceBox;

use super::arguments::Dialect;
use super::fortran::{self, Binding};
use super::library::Library;
use super::loader::{Address, Object, definition_in, global_definition};
use super::{keeping_errno, loaded};
use crate::table::{COUNT, Role, SYMBOLS, Spelling, Symbol};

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
    /// `None` if the arguments must not be read.
    pub dialect: Option<Dialect>,
    /// It only has the name of one of Fortran's routines, and may be anything.
    pub is_foreign: bool,
}

struct Route {
    callers: Range<usize>,
    /// [`loaded::unloads`] when it was found.
    unloads: u64,
    target: Option<Resolved>,
}

/// What is known of one symbol. It starts as zeros, which take no room in the file.
struct Routes {
    for_all: OnceBox<Resolved>,
    /// Never locked across a call to the loader, whose own lock a calling constructor holds.
    by_caller: OnceBox<RwLock<Vec<Route>>>,
}

static ROUTES: [Routes; COUNT] = [const { Routes { for_all: OnceBox::new(), by_caller: OnceBox::new() } }; COUNT];

/// The definition of the symbol with this index, if it is known to serve every caller.
#[inline(always)]
pub fn for_all(index: usize) -> Option<&'static Resolved> {
    ROUTES[index].for_all.get()
}

#[inline(always)]
pub fn resolve(index: usize, caller: usize) -> Option<Resolved> {
    for_all(index).copied().or_else(|| Search { symbol: &SYMBOLS[index], routes: &ROUTES[index] }.resolve(caller))
}

struct Search {
    symbol: &'static Symbol,
    routes: &'static Routes,
}

impl Search {
    #[cold]
    #[inline(never)]
    fn resolve(&self, caller: usize) -> Option<Resolved> {
        keeping_errno(|| {
            let unloads = loaded::unloads();
            // After a tail call the return address is that of the caller's caller, who may know nothing of MPI.
            let found = (self.route(caller, unloads).inspect(|_| LAST_CALLER.set(caller)))
                .or_else(|| self.route(LAST_CALLER.get(), unloads))
                .or_else(|| self.route(ANYONE, unloads));
            if found.is_none() && self.symbol.role != Role::Flag {
                self.report_missing();
            }
            found
        })
    }

    fn route(&self, caller: usize, unloads: u64) -> Option<Resolved> {
        let applies = |route: &&Route| route.unloads == unloads && route.callers.contains(&caller);
        let by_caller = self.routes.by_caller.get_or_init(Box::default);
        if let Some(route) = by_caller.read().unwrap_or_else(PoisonError::into_inner).iter().find(applies) {
            return route.target;
        }
        let global = global_definition(self.symbol.text());
        if let Some(address) = global.filter(|address| loaded::was_there_at_start(address.addr().get())) {
            return Some(*self.routes.for_all.get_or_init(|| Box::new(self.bind(address))));
        }
        let (callers, address) = self.search(caller, global);
        let target = address.map(|address| self.bind(address));
        // A process that has no MPI yet may still load one.
        if target.is_some() || caller != ANYONE {
            let mut routes = by_caller.write().unwrap_or_else(PoisonError::into_inner);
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
        let place_of = |address: usize| loaded::place_of(&objects, address);
        let definition = |object| definition_in(object, self.symbol.text());
        let Some(place) = place_of(caller) else {
            let any = || global.or_else(|| objects.iter().find_map(definition));
            return (caller..caller + 1, (caller == ANYONE).then(any).flatten());
        };
        let global_came_first = !BEGAN_LOCAL.load(Relaxed)
            && global.and_then(|address| place_of(address.addr().get())).is_some_and(|other| other < place);
        let address = match loaded::dependants(&objects, place).find_map(definition) {
            Some(_) if global_came_first => global,
            Some(local) => Some(local),
            None => global.filter(|_| loaded::mentions(caller, self.symbol.text())),
        };
        (objects[place].span.clone(), address)
    }

    fn bind(&self, address: Address) -> Resolved {
        // Only to keep it loaded.
        Object::containing(address);
        let Symbol { spelling, is_large, .. } = *self.symbol;
        let is_foreign = spelling != Spelling::C && !fortran::is_binding(address, self.symbol.text());
        // Open MPI's Fortran library has routines, such as `MPI_Aint_add`, that its C library lacks.
        let name = if spelling == Spelling::C { self.symbol.name() } else { c"MPI_Init" };
        let profiling_name = CString::new([b"P", name.to_bytes()].concat()).unwrap_or_default();
        let dialect = (!is_foreign).then(|| Library::behind(address, &profiling_name)).flatten().map(|mpi| {
            let fortran = (spelling != Spelling::C).then(|| Binding::of(address, spelling, mpi));
            Dialect { mpi, abi: &mpi.abi, fortran, is_large }
        });
        Resolved { address: address.addr().get(), dialect, is_foreign }
    }

    /// Only a program that looks MPI's functions up by itself, or refers to them weakly, gets here.
    fn report_missing(&self) {
        static SAID: AtomicBool = AtomicBool::new(false);
        if !SAID.swap(true, Relaxed) {
            let line =
                format!("kymo: {} fails, since no loaded library has it\n", self.symbol.text().to_string_lossy());
            let _ = std::io::stderr().write_all(line.as_bytes());
        }
    }
}
