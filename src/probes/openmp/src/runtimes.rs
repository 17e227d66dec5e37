//! Which runtime a call goes to: the one that its caller would be bound to without the probe.
//!
//! A runtime that the process started with serves every caller. One that was loaded later may have rivals in other
//! local scopes: many of Python's packages bring their own, and a team of one means nothing to another.

use std::ffi::CStr;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use kymo_format::site::openmp::Construct::{Lock, Unlock};
use kymo_probe_support::loaded::symbols::defines;
use kymo_probe_support::loaded::{self, Loaded};
use kymo_probe_support::loader::{Address, Object, definition_in, global_definition};
use once_cell::race::{OnceBox, OnceRef};

use crate::frames::Thread;
use crate::recorder;
use crate::registry::Registry;
use crate::table::{ROWS, Role};

/// Every runtime that GCC's code can use has the first. Stubs for serial builds have only the second.
const LANDMARKS: [&CStr; 2] = [c"GOMP_barrier", c"omp_set_lock"];
const LLVM_LANDMARK: &CStr = c"__kmpc_fork_call";

pub struct Runtime {
    /// By row of the table; 0 for one that it lacks.
    pub functions: Vec<usize>,
    pub family: Family,
    path: String,
    /// An address within it.
    landmark: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    Gnu,
    /// It has OMPT as well as GCC's functions.
    Llvm,
    Stub,
}

/// An executable or a library.
pub struct Module {
    pub runtime: Option<&'static Runtime>,
    /// Also of an address that lies in no module.
    pub is_runtime_or_probe: bool,
}

static FOR_ALL: OnceRef<'static, Runtime> = OnceRef::new();
static RUNTIMES: Registry<Runtime> = Registry::new();
static MODULES: Registry<Module> = Registry::new();
/// Whether anything is known of a module that can be unloaded.
static MAY_GO_STALE: AtomicBool = AtomicBool::new(false);
static EPOCH: AtomicUsize = AtomicUsize::new(0);
static OMPT_VERSION: OnceBox<String> = OnceBox::new();
/// Whether a construct was met whose runtime is not GCC's. That may be before the runtime has started.
static NEEDS_OMPT: AtomicBool = AtomicBool::new(false);

/// A runtime that is set up and never used must not start a recording.
pub fn note_ompt_version(version: String) {
    let _ = OMPT_VERSION.set(Box::new(version));
    if NEEDS_OMPT.load(SeqCst) {
        name_ompt_runtime();
    }
}

fn name_ompt_runtime() {
    static NAMED: AtomicBool = AtomicBool::new(false);
    if let Some(version) = OMPT_VERSION.get().filter(|_| !NAMED.swap(true, Relaxed)) {
        recorder::name_runtime(version);
    }
}

/// What is known of an address holds for one epoch. The next library may be loaded where the last one was.
#[inline(always)]
pub fn epoch() -> usize {
    EPOCH.load(Relaxed)
}

/// Asking takes one of the loader's locks, so it is done only outside all constructs.
#[inline(always)]
pub fn notice_unloading(thread: &Thread) {
    if MAY_GO_STALE.load(Relaxed) && thread.depth() == 0 {
        let unloads = loaded::unloads() as usize;
        if unloads > epoch() {
            EPOCH.fetch_max(unloads, Relaxed);
        }
    }
}

/// By row, the global definitions of the functions that a program's `malloc` may lock with. They are looked up before
/// all else, since the loader can't be asked from within its own allocations. A search that succeeds makes none.
#[cold]
pub fn global_locking() -> &'static [Option<usize>] {
    static FUNCTIONS: OnceBox<Vec<Option<usize>>> = OnceBox::new();
    let definition = |&(symbol, role): &(&CStr, Role)| match role {
        Role::Enter(..) | Role::Leave(_) | Role::Timed(Lock | Unlock) | Role::TestLock => {
            global_definition(symbol).map(|found| found.addr().get())
        }
        _ => None,
    };
    FUNCTIONS.get_or_init(|| Box::new(ROWS.iter().map(definition).collect()))
}

/// The definition that the loader would give an object, and the library in whose local scope that is, if any.
fn binding<'a>(objects: &'a [Loaded], caller: usize, symbol: &CStr) -> Option<(Address, Option<&'a Loaded>)> {
    let global = global_definition(symbol);
    if global.is_some_and(|found| loaded::was_there_at_start(found.addr().get())) {
        return global.map(|found| (found, None));
    }
    let in_scope = |scope| Some((definition_in(scope, symbol)?, Some(scope)));
    let local = loaded::dependants(objects, caller).find_map(in_scope);
    let Some((global, (found, _))) = global.zip(local) else { return local.or(global.map(|found| (found, None))) };
    // The order of loading can mislead, as a library may become global long after. So the caller's other calls decide,
    // unless they go to LLVM's runtime, which gets those that GCC's lacks in any case.
    let holder = |found: Address| loaded::place_of(objects, found.addr().get());
    let is_bound = |found| holder(found).is_some_and(|place| loaded::is_bound_to(&objects[caller], &objects[place]));
    let came_first = holder(global).is_some_and(|place| place < caller);
    let is_global = is_bound(global) || (came_first && (!is_bound(found) || is_llvm(found)));
    if is_global { Some((global, None)) } else { local }
}

fn is_llvm(function: Address) -> bool {
    Object::containing(function).is_some_and(|library| library.symbol(LLVM_LANDMARK).is_some())
}

impl Module {
    /// Puts the runtime into the trace, the first time that each is used.
    pub fn name_runtime(&self) {
        static GNU_IS_NAMED: AtomicBool = AtomicBool::new(false);
        match self.runtime {
            Some(Runtime { family: Family::Gnu, path, .. }) => {
                if !GNU_IS_NAMED.swap(true, Relaxed) {
                    recorder::name_runtime(&format!("GNU libgomp ({path})"));
                }
            }
            Some(Runtime { family: Family::Stub, .. }) => {}
            _ if NEEDS_OMPT.swap(true, SeqCst) => {}
            _ if std::env::var_os("OMP_TOOL").is_some_and(|tool| tool.eq_ignore_ascii_case("disabled")) => {
                recorder::note("OpenMP is not recorded but for its locks, since OMP_TOOL is disabled");
            }
            _ => name_ompt_runtime(),
        }
    }

    pub fn at(address: usize, thread: &Thread) -> &'static Self {
        let objects = loaded::all();
        let Some(place) = loaded::place_of(&objects, address) else {
            return &Self { runtime: None, is_runtime_or_probe: true };
        };
        if !loaded::was_there_at_start(address) {
            MAY_GO_STALE.store(true, Relaxed);
        }
        let span = &objects[place].span;
        MODULES.get_or_make([span.start, epoch()], || {
            if span.contains(&(epoch as *const () as usize)) {
                return Self { runtime: None, is_runtime_or_probe: true };
            }
            let of_team = Runtime::of_team(&objects, place, thread);
            // An executable may have the runtime linked into it.
            if place > 0 && defines(&objects[place], LLVM_LANDMARK) {
                return Self { runtime: of_team, is_runtime_or_probe: true };
            }
            let runtime = of_team.or_else(|| {
                let first = FOR_ALL.get().or_else(|| Runtime::bound_to(&objects, place))?;
                Some(first.passed_over_for(&objects, place).unwrap_or(first))
            });
            let is_runtime = place > 0 && runtime.is_some_and(|runtime| span.contains(&runtime.landmark));
            Self { runtime, is_runtime_or_probe: is_runtime }
        })
    }
}

impl Runtime {
    /// A worker must not ask the loader if it can help it: its team may have been started by a constructor, under the
    /// loader's lock.
    fn of_team(objects: &[Loaded], caller: usize, thread: &Thread) -> Option<&'static Self> {
        let runtime = thread.runtime.get().filter(|_| thread.depth() > 0)?;
        let place = loaded::place_of(objects, runtime.landmark)?;
        (place == caller || objects[caller].needs(&objects[place])).then_some(runtime)
    }

    fn bound_to(objects: &[Loaded], caller: usize) -> Option<&'static Self> {
        LANDMARKS.into_iter().find_map(|landmark| match binding(objects, caller, landmark)? {
            (found, Some(scope)) => Some(Self::new(found, |symbol| definition_in(scope, symbol))),
            (found, None) => {
                let runtime = Self::new(found, global_definition);
                let serves_all = runtime.family != Family::Stub && loaded::was_there_at_start(runtime.landmark);
                Some(if serves_all { FOR_ALL.get_or_init(|| runtime) } else { runtime })
            }
        })
    }

    /// Code that was linked with LLVM's runtime alone asks for versions of the symbols that GCC's does not have.
    fn passed_over_for(&self, objects: &[Loaded], caller: usize) -> Option<&'static Self> {
        let caller = &objects[caller];
        if self.family != Family::Gnu || caller.needs(&objects[loaded::place_of(objects, self.landmark)?]) {
            return None;
        }
        let llvm = objects.iter().find(|object| caller.needs(object) && defines(object, LLVM_LANDMARK))?;
        Some(Self::new(definition_in(llvm, LANDMARKS[0])?, |symbol| definition_in(llvm, symbol)))
    }

    /// For a caller of which nothing is known.
    #[cold]
    pub fn any(thread: &Thread) -> Option<&'static Self> {
        thread.look_up(|| {
            let objects = loaded::all();
            (0..objects.len()).find_map(|caller| Self::bound_to(&objects, caller))
        })
    }

    /// A function that the runtime of the code at `address` lacks: GCC's may be global, and LLVM's in a local scope.
    pub fn other_definition(address: usize, row: usize) -> Option<usize> {
        static FOUND: Registry<Option<usize>> = Registry::new();
        *FOUND.get_or_make([address, epoch() * ROWS.len() + row], || {
            let objects = loaded::all();
            let (found, _) = binding(&objects, loaded::place_of(&objects, address)?, ROWS[row].0)?;
            // Only to keep it loaded.
            Object::containing(found);
            Some(found.addr().get())
        })
    }

    /// Looks all functions up at once, so that no worker has to.
    fn new(landmark: Address, definition: impl Fn(&CStr) -> Option<Address>) -> &'static Self {
        RUNTIMES.get_or_make([landmark.addr().get(), 0], || {
            let newest = |symbol| definition(symbol).map(|found| Object::newest_version(found, symbol));
            let address = |found: Option<Address>| found.map_or(0, |found| found.addr().get());
            let functions = ROWS.iter().map(|&(symbol, _)| address(newest(symbol))).collect();
            let family = match definition(LANDMARKS[0]) {
                _ if is_llvm(landmark) => Family::Llvm,
                Some(_) => Family::Gnu,
                None => Family::Stub,
            };
            let path = Object::containing(landmark).map(|library| library.path.to_string_lossy().into_owned());
            Self { functions, family, path: path.unwrap_or_default(), landmark: landmark.addr().get() }
        })
    }
}
