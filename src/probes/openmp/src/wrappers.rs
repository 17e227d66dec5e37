//! What is recorded around each of the runtime's functions.

use std::io::Write;
use std::ptr;
use std::sync::Once;

use kymo_format::site::openmp::Construct::{self, *};

use crate::boundary::entry::{Call, run_outlined};
use crate::frames::{Frame, Thread, on_thread};
use crate::places::Place;
use crate::recorder::{self, NO_NAME};
use crate::runtimes::{self, Family, Runtime};
use crate::table::{ROWS, Role};

pub enum Outcome {
    Return(usize),
    /// The call is yet to be made, to this function.
    Forward(usize),
}

#[inline(always)]
pub fn enter(mut call: Call) -> Outcome {
    on_thread(|thread| {
        if let Some(function) = thread.is_looking_up.get().then(|| runtimes::global_locking()[call.row]).flatten() {
            return Outcome::Forward(function);
        }
        let role = ROWS[call.row].1;
        runtimes::notice_unloading(thread);
        let place = place_of(thread, &call, role);
        let runtime = place.runtime().or(thread.runtime.get()).or_else(|| Runtime::any(thread));
        let (real, family) = match runtime.filter(|runtime| runtime.functions[call.row] != 0) {
            Some(runtime) => {
                thread.runtime.set(Some(runtime));
                (runtime.functions[call.row], Some(runtime.family))
            }
            None => match Runtime::other_definition(place.address, call.row) {
                Some(function) => (function, None),
                None => return without_runtime(&call, role),
            },
        };
        match (family, role) {
            (_, Role::ClangFork) => announce_clang_region(thread, place, &call),
            // The runtime calls it too, for GCC's code.
            (_, Role::ClangTaskLoop) if place.module.is_runtime_or_probe => {}
            // The runtime gives no caller for some of these, and loses it now and then for the others.
            (_, Role::ClangTaskLoop)
            | (Some(Family::Llvm), Role::Parallel(_) | Role::ParallelStart(_) | Role::SingleStart | Role::Spawn(_))
            | (Some(Family::Llvm), Role::Enter(..) | Role::Timed(Barrier | TaskWait)) => {
                thread.announced.set(Some(place))
            }
            // OMPT reports an attempt at a lock as it reports a wait for one, and its failure not at all.
            (Some(Family::Gnu), _) | (Some(Family::Llvm), Role::Timed(Lock | Unlock) | Role::TestLock) => {
                return Outcome::Return(record(thread, place, role, &mut call, real));
            }
            _ => {}
        }
        Outcome::Forward(real)
    })
}

#[inline(always)]
fn place_of(thread: &Thread, call: &Call, role: Role) -> &'static Place {
    let of_call = |construct| Place::of_call(thread, construct, call.caller);
    // An end goes to the runtime of its start. Often it is a tail call, whose return address may be in another module.
    let of_start = |constructs: &[Construct]| {
        thread.find(constructs).map_or_else(|| of_call(constructs[0]), |(_, frame)| frame.place)
    };
    match role {
        Role::Parallel(_) | Role::ParallelStart(_) => Place::at(thread, Parallel, call.argument(0)),
        Role::ClangFork => {
            Place::described(thread, Parallel, call.argument(2), || describe_clang_region(call).is_some())
        }
        Role::ClangTaskLoop => Place::at(thread, Task, call.caller - 1),
        Role::Spawn(_) => Place::at(thread, Task, call.argument(0)),
        Role::WorkStart(construct) | Role::Enter(construct, _) | Role::Timed(construct) => of_call(construct),
        Role::SingleStart | Role::CopyStart => of_call(Single),
        Role::TestLock => of_call(Lock),
        Role::ParallelEnd => of_start(&[Parallel, ForkJoin]),
        Role::WorkEnd { .. } => of_start(&[Loop, Sections]),
        Role::CopyEnd => of_start(&[Single]),
        Role::Leave(construct) => of_start(&[construct]),
    }
}

#[inline(always)]
fn record(thread: &Thread, place: &'static Place, role: Role, call: &mut Call, real: usize) -> usize {
    // A frame, since tasks may run inside the call and the thread may never return from it.
    let timed = |place: &'static Place, call: &Call| {
        let depth = thread.open(place);
        let result = call.make(real);
        thread.close_to(depth);
        result
    };
    match role {
        Role::Parallel(work) => {
            let depth = fork(thread, place, work, call).0;
            let result = call.make(real);
            thread.close_to(depth);
            result
        }
        Role::ParallelStart(work) => {
            let is_recorded = fork(thread, place, work, call).1;
            let result = call.make(real);
            _ = if is_recorded { begin_work(thread, place, work) } else { thread.open_silently(place) };
            result
        }
        // Some builds of libgomp also call it, at the end of some of the newer forms.
        Role::ParallelEnd => {
            thread.close(&[Parallel]);
            let result = call.make(real);
            thread.close(&[ForkJoin]);
            result
        }
        Role::WorkStart(_) => {
            thread.open(place);
            call.make(real)
        }
        Role::WorkEnd { waits: false } | Role::Leave(_) => {
            // Others may be waiting for this call, so the clock is read after it.
            let result = call.make(real);
            thread.close(&[place.construct]);
            result
        }
        Role::WorkEnd { waits: true } | Role::CopyEnd => {
            thread.close(&[place.construct]);
            timed(place.beside(thread, Barrier), call)
        }
        Role::SingleStart => {
            let result = call.make(real);
            if result as u8 != 0 {
                recorder::mark(place.name);
            }
            result
        }
        Role::CopyStart => {
            let result = timed(place.beside(thread, Barrier), call);
            if result == 0 {
                thread.open(place);
            }
            result
        }
        Role::Enter(_, inside) => {
            let result = timed(place, call);
            thread.open(place.beside(thread, inside));
            result
        }
        Role::Spawn(creation) => {
            if let Some(thunk) = (place.name != NO_NAME).then(|| place.thunk(None)).flatten() {
                call.redirect(thunk);
                return timed(place.beside(thread, creation), call);
            }
            // Tasks that run inside the call would count as its overhead.
            call.make(real)
        }
        Role::Timed(_) => timed(place, call),
        Role::TestLock => {
            let result = call.make(real);
            // Failed attempts would flood the trace.
            if result as u32 != 0 {
                recorder::mark(place.name);
            }
            result
        }
        Role::ClangFork | Role::ClangTaskLoop => call.make(real),
    }
}

/// Begins a parallel region. Returns the depth outside it, and whether its threads' work is to be recorded.
#[inline(always)]
fn fork(thread: &Thread, place: &'static Place, work: Option<Construct>, call: &mut Call) -> (usize, bool) {
    let Some(thunk) = (place.name != NO_NAME).then(|| place.thunk(work)).flatten() else {
        return (thread.open_silently(place.fork_join()), false);
    };
    let (depth, is_recorded) = thread.fork(place, 0);
    if is_recorded {
        call.redirect(thunk);
    }
    (depth, is_recorded)
}

/// Returns the depth outside the thread's work in a parallel region.
#[inline(always)]
fn begin_work(thread: &Thread, place: &'static Place, work: Option<Construct>) -> usize {
    let depth = thread.push(Frame { place, name: recorder::begin_always(place.name), token: [0; 2] });
    if let Some(work) = work {
        thread.open(place.beside(thread, work));
    }
    depth
}

/// Runs an outlined function for the runtime.
#[inline(always)]
pub fn run(place: &'static Place, work: Option<Construct>, data: usize) {
    on_thread(|thread| {
        thread.runtime.set(place.runtime().or(thread.runtime.get()));
        let depth = if place.construct == Task { thread.open(place) } else { begin_work(thread, place, work) };
        run_outlined(place.address, data);
        thread.close_to(depth);
    });
}

/// Without debugging information only the call tells the function, unless it was a jump from far away.
#[inline(always)]
fn announce_clang_region(thread: &Thread, outlined: &'static Place, call: &Call) {
    let of_call = (!outlined.is_described).then(|| Place::at(thread, Parallel, call.caller - 1));
    thread.announced.set(of_call.filter(|place| ptr::eq(place.module, outlined.module)).or(Some(outlined)));
}

/// Clang's name for an outlined function may not tell where it was cut out, but `;file;function;line;column;;` does.
fn describe_clang_region(call: &Call) -> Option<()> {
    let text = call.clang_location()?.to_string_lossy();
    let mut fields = text.strip_prefix(';')?.strip_suffix(";;")?.rsplitn(4, ';').skip(1);
    let (line, function, file) = (fields.next()?.parse().ok()?, fields.next()?, fields.next()?);
    (line > 0).then(|| recorder::describe(call.argument(2), function, file, line))
}

/// Only a program that looks the functions up by itself, or refers to them weakly, gets here. It has a team of one.
#[cold]
fn without_runtime(call: &Call, role: Role) -> Outcome {
    static SAID: Once = Once::new();
    SAID.call_once(|| {
        let line = format!("kymo: no loaded library has {}\n", ROWS[call.row].0.to_string_lossy());
        let _ = kymo_probe_support::keeping_errno(|| std::io::stderr().write_all(line.as_bytes()));
    });
    if let Role::Parallel(None) = role {
        run_outlined(call.argument(0), call.argument(1));
    }
    Outcome::Return(matches!(role, Role::SingleStart | Role::TestLock).into())
}
