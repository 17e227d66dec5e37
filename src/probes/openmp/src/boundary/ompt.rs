//! The tool that LLVM's runtime, and others with OMPT, call back. The numbers are those of the OpenMP standard.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_uint};
use std::mem::transmute;
use std::ptr::{self, null};

use kymo_format::site::openmp::Construct::{self, *};
use kymo_probe_support::keeping_errno;
use kymo_probe_support::loader::{global_definition, global_variable};

use crate::frames::{Frame, Thread, on_thread};
use crate::places::Place;
use crate::recorder::{self, NO_NAME};
use crate::runtimes;

const BEGIN: c_int = 1;
const LEAGUE: c_int = 0x4000_0000;
const IMPLICIT_TASK: c_int = 0x2;
const EXPLICIT_TASK: c_int = 0x4;
/// No task, but a wait for dependences.
const WAITING_TASK: c_int = 0x10;
const IMPLICIT_BARRIER: c_int = 2;
const CLOSING_BARRIER: c_int = 9;
const WORK: [Construct; 3] = [Loop, Sections, Single];

/// The word that the runtime keeps for its tool with each region and task. It starts as 0.
type Data<'a> = Option<&'a Cell<Option<&'static Place>>>;
type Unused = usize;
type StartTool = unsafe extern "C" fn(c_uint, *const c_char) -> *const Tool;

#[repr(C)]
struct Tool {
    initialize: unsafe extern "C" fn(unsafe extern "C" fn(*const c_char) -> usize) -> c_int,
    finalize: extern "C" fn(),
    data: usize,
}

/// A runtime takes one tool, and one that the user has chosen comes first.
///
/// # Safety
/// `runtime` is null or a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn ompt_start_tool(version: c_uint, runtime: *const c_char) -> *const Tool {
    keeping_errno(|| {
        // SAFETY: the next definition is the same function.
        let next = global_definition(c"ompt_start_tool").map(|next| unsafe { transmute::<_, StartTool>(next) });
        // SAFETY: it gets what it would have got without this one.
        let other = next.map_or(null(), |next| unsafe { next(version, runtime) });
        if !other.is_null() || std::env::var_os("OMP_TOOL_LIBRARIES").is_some_and(|tools| !tools.is_empty()) {
            recorder::note("OpenMP is not recorded but for its locks, since its runtime has another tool");
            return other;
        }
        // The runtime then loads Archer, without which ThreadSanitizer reports races that are none.
        if global_variable(c"__tsan_init").is_some() {
            recorder::note("OpenMP is not recorded but for its locks, since ThreadSanitizer needs its runtime's tool");
            return null();
        }
        if !runtime.is_null() {
            // SAFETY: as the caller promises.
            runtimes::note_ompt_version(unsafe { CStr::from_ptr(runtime) }.to_string_lossy().into());
        }
        extern "C" fn finalize() {}
        Box::leak(Box::new(Tool { initialize, finalize, data: 0 }))
    })
}

/// # Safety
/// `look_up` is the runtime's.
unsafe extern "C" fn initialize(look_up: unsafe extern "C" fn(*const c_char) -> usize) -> c_int {
    type SetCallback = unsafe extern "C" fn(c_int, *const ()) -> c_int;
    let callbacks = [
        (3, parallel_begin as *const ()),
        (4, parallel_end as _),
        (5, task_create as _),
        (6, task_schedule as _),
        (7, implicit_task as _),
        (16, wait as _),
        (17, mutex_released as _),
        (20, work as _),
        (26, mutex_acquire as _),
        (27, mutex_acquired as _),
    ];
    // SAFETY: the standard gives this type to the function of this name, and to each number that of its callback.
    unsafe {
        let Some(set) = transmute::<usize, Option<SetCallback>>(look_up(c"ompt_set_callback".as_ptr())) else {
            return 0;
        };
        for (number, callback) in callbacks {
            set(number, callback);
        }
    }
    1
}

fn place_of(thread: &Thread, construct: Construct, caller: usize) -> &'static Place {
    thread.take_announced(construct).unwrap_or_else(|| {
        runtimes::notice_unloading(thread);
        Place::of_call(thread, construct, caller)
    })
}

/// The region's data is its own place if its threads are to be recorded, and else that of its fork and join.
extern "C" fn parallel_begin(_: Unused, _: Unused, region: Data<'_>, _: c_uint, flags: c_int, caller: usize) {
    on_thread(|thread| {
        // What has no caller is the runtime's own: the inside of `teams`, or its helper threads.
        let caller = if flags & LEAGUE == 0 { caller } else { 0 };
        let place = thread.take_announced(Parallel).unwrap_or_else(|| match caller {
            0 => Place::at(thread, Parallel, 0),
            _ => place_of(thread, Parallel, caller),
        });
        let is_recorded = thread.fork(place, caller).1;
        region.inspect(|region| region.set(Some(if is_recorded { place } else { place.fork_join() })));
    });
}

/// It also ends the work of a team of one, which has no closing barrier.
extern "C" fn parallel_end() {
    on_thread(Thread::join);
}

extern "C" fn implicit_task(endpoint: c_int, region: Data<'_>, _: Unused, _: c_uint, member: c_uint, flags: c_int) {
    if endpoint == BEGIN
        && flags & IMPLICIT_TASK != 0
        && let Some(place) = region.and_then(Cell::get)
    {
        begin_share(place, member);
    }
}

/// This and the closing barrier are all that a worker does for an empty region, while its team waits.
#[inline(never)]
fn begin_share(place: &'static Place, member: c_uint) {
    on_thread(|thread| {
        thread.runtime.set(place.runtime().or(thread.runtime.get()));
        let token = if member == 0 { thread.find(&[ForkJoin]).map_or([0; 2], |(_, fork)| fork.token) } else { [0; 2] };
        let name = if place.construct == Parallel { recorder::begin_always(place.name) } else { NO_NAME };
        let place = if place.construct == Parallel { place } else { place.beside(thread, Parallel) };
        thread.push(Frame { place, name, token });
    });
}

extern "C" fn work(kind: c_int, endpoint: c_int, _: Unused, _: Unused, _: u64, caller: usize) {
    on_thread(|thread| {
        let announced = thread.announced.take();
        let construct = match kind {
            // Plain, Fortran's `workshare`, and by schedule.
            1 | 5 | 10..=13 => Loop,
            2 => Sections,
            3 => Single,
            7 => TaskLoop,
            _ => return,
        };
        match (construct, announced) {
            // GCC's code does not report the block's end.
            (Single, Some(place)) if place.construct == Single => recorder::mark(place.name),
            (TaskLoop, Some(tasks)) if endpoint == BEGIN && tasks.construct == Task => {
                _ = thread.open(tasks.beside(thread, TaskLoop))
            }
            _ if endpoint == BEGIN => _ = thread.open(place_of(thread, construct, caller)),
            (TaskLoop, _) => thread.close(&[TaskLoop]),
            // GCC's sections start as such and end as a loop.
            _ => thread.close(&WORK),
        }
    });
}

extern "C" fn wait(kind: c_int, endpoint: c_int, region: Data<'_>, _: Unused, caller: usize) {
    let construct = match kind {
        // The closing barrier is not recorded. Its end alone comes with no region.
        IMPLICIT_BARRIER | CLOSING_BARRIER if endpoint != BEGIN && region.is_none() => return,
        IMPLICIT_BARRIER | CLOSING_BARRIER if endpoint == BEGIN => return begin_implicit_barrier(kind, caller),
        1..=4 | 8 => Barrier,
        5 => TaskWait,
        6 => TaskGroup,
        _ => return,
    };
    if endpoint == BEGIN { begin_wait(construct, caller) } else { end_wait(construct) }
}

#[inline(never)]
fn end_wait(construct: Construct) {
    on_thread(|thread| thread.close(&[construct]));
}

#[inline(never)]
fn begin_implicit_barrier(kind: c_int, caller: usize) {
    on_thread(|thread| {
        let region = thread.find(&[Parallel, ForkJoin]);
        // Older runtimes have no kind for the closing one. There its caller is the region's, and on a worker none.
        if kind != CLOSING_BARRIER && caller != region.map_or(0, |(_, frame)| frame.token[0]) {
            begin_wait(Barrier, caller);
        } else if let Some((depth, _)) = region.filter(|(_, frame)| frame.place.construct == Parallel) {
            // A worker is told of this barrier's end only when the next region wakes it.
            thread.close_to(depth);
        }
    });
}

#[inline(never)]
fn begin_wait(construct: Construct, caller: usize) {
    on_thread(|thread| {
        if construct == Barrier {
            // A loop that was cancelled reports no end.
            thread.close(&WORK);
        }
        thread.open(place_of(thread, construct, caller));
    });
}

/// The wait for a mutex, and the time inside. Locks are recorded by their wrappers.
fn mutex(kind: c_int) -> Option<(Construct, Construct)> {
    match kind {
        5 => Some((CriticalWait, Critical)),
        7 => Some((OrderedWait, Ordered)),
        _ => None,
    }
}

extern "C" fn mutex_acquire(kind: c_int, _: c_uint, _: c_uint, _: u64, caller: usize) {
    if let Some((waiting, _)) = mutex(kind) {
        on_thread(|thread| thread.open(place_of(thread, waiting, caller)));
    }
}

extern "C" fn mutex_acquired(kind: c_int) {
    let Some((waiting, inside)) = mutex(kind) else { return };
    on_thread(|thread| {
        if let Some((depth, wait)) = thread.find(&[waiting]) {
            thread.close_to(depth);
            thread.open(wait.place.beside(thread, inside));
        }
    });
}

extern "C" fn mutex_released(kind: c_int) {
    if let Some((_, inside)) = mutex(kind) {
        on_thread(|thread| thread.close(&[inside]));
    }
}

extern "C" fn task_create(_: Unused, _: Unused, task: Data<'_>, flags: c_int, _: c_int, caller: usize) {
    on_thread(|thread| {
        if flags & WAITING_TASK != 0 {
            thread.open(place_of(thread, TaskWait, caller));
        } else if let Some(task) = task.filter(|_| flags & EXPLICIT_TASK != 0) {
            let task_loop = thread.find(&[TaskLoop]).map(|(_, frame)| frame.place);
            let place = task_loop.map_or_else(|| place_of(thread, Task, caller), |place| place.beside(thread, Task));
            task.set(Some(place));
            if place.name != NO_NAME && task_loop.is_none() {
                recorder::mark(place.beside(thread, TaskCreate).name);
            }
        }
    });
}

/// A task's token is its own data and that of the task that it interrupted.
extern "C" fn task_schedule(prior: Data<'_>, status: c_int, next: Data<'_>) {
    const SUSPENDED: [c_int; 2] = [2, 7];
    /// Complete, cancelled, or detached.
    const RETURNED: [c_int; 3] = [1, 3, 4];
    const DEPENDENCES_MET: c_int = 8;
    let [prior_id, next_id] = [prior, next].map(|data| data.map_or(0, |data| ptr::from_ref(data).addr()));
    on_thread(|thread| match thread.find(&[Task]) {
        _ if status == DEPENDENCES_MET => thread.close(&[TaskWait]),
        Some((depth, task)) if RETURNED.contains(&status) && task.token[0] == prior_id => thread.close_to(depth),
        _ if !SUSPENDED.contains(&status) => {}
        // An untied task steps aside, and may go on anywhere.
        Some((depth, task)) if task.token == [prior_id, next_id] => thread.close_to(depth),
        _ => {
            if let Some(place) = next.and_then(Cell::get) {
                thread.push(Frame { place, name: recorder::begin(place.name), token: [next_id, prior_id] });
            }
        }
    });
}
