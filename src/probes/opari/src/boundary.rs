//! The functions of POMP2, for C and for Fortran, and the runtime's that they stand in for.

use std::ffi::{CStr, c_int, c_void};
use std::ptr::null_mut;
use std::slice::from_raw_parts;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

use kymo_format::site::openmp::Construct::*;
use kymo_probe_support::keeping_errno;
use kymo_probe_support::loader::{self, Object};

use crate::directive::Directive;
use crate::directive::Part::{self, Known};

/// A variable of the program's for each directive, which starts as null.
type Handle<'a> = &'a AtomicPtr<Directive>;

#[inline(always)]
fn known(handle: Handle<'_>) -> Option<&'static Directive> {
    // SAFETY: only `assign` stores into a handle, and what it stores is never freed.
    unsafe { handle.load(Acquire).as_ref() }
}

/// # Safety
/// The description is OPARI2's, which ends with two stars. Fortran's has no NUL.
#[cold]
unsafe fn assign(handle: Handle<'_>, description: *const u8) -> &'static Directive {
    // SAFETY: as the caller promises. What is stored in the handle is never freed.
    keeping_errno(|| unsafe {
        let length = (0..).take_while(|&at| *description.add(at) != b'*' || *description.add(at + 1) != b'*').count();
        let new =
            Box::into_raw(Box::new(Directive::parse(&String::from_utf8_lossy(from_raw_parts(description, length)))));
        &*handle.compare_exchange(null_mut(), new, AcqRel, Acquire).map_or_else(
            |first| {
                drop(Box::from_raw(new));
                first
            },
            |_| new,
        )
    })
}

/// Each row is `[SYMBOLS] (PARAMETERS) => |directive| WORK;`. The parameters are those between handle and description.
macro_rules! openers {
    ($([$($symbol:ident)+] $skipped:tt => $work:expr;)*) => { $($(openers!(@ $symbol $skipped $work);)+)* };
    (@ $symbol:ident ($($skipped:ident)*) $work:expr) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $symbol(handle: Handle<'_>, $($skipped: usize,)* description: *const u8) {
            let work: fn(&Directive) = $work;
            // SAFETY: the rewritten source passes the directive's description.
            work(known(handle).unwrap_or_else(|| unsafe { assign(handle, description) }));
        }
    };
}

/// The same for the calls that come after one of those.
macro_rules! followers {
    ($($($symbol:ident)+ => $work:expr;)*) => {$($(
        #[unsafe(no_mangle)]
        extern "C" fn $symbol(handle: Handle<'_>) {
            let work: fn(&Directive) = $work;
            known(handle).map(work);
        }
    )+)*};
}

openers! {
    [POMP2_Parallel_fork pomp2_parallel_fork_] (_if _threads _task) => Directive::fork;
    [POMP2_For_enter pomp2_do_enter_] () => |own| own.begin(Known(Loop));
    [POMP2_Sections_enter pomp2_sections_enter_] () => |own| own.begin(Known(Sections));
    [POMP2_Workshare_enter pomp2_workshare_enter_] () => |own| own.begin(Part::Workshare);
    [POMP2_Master_begin pomp2_master_begin_] () => |own| own.begin(Part::Master);
    [POMP2_Atomic_enter pomp2_atomic_enter_] () => |own| own.begin(Part::Atomic);
    [POMP2_Flush_enter pomp2_flush_enter_] () => |own| own.begin(Part::Flush);
    [POMP2_Critical_enter pomp2_critical_enter_] () => |own| own.begin(Known(CriticalWait));
    [POMP2_Ordered_enter pomp2_ordered_enter_] () => |own| own.begin(Known(OrderedWait));
    [POMP2_Barrier_enter pomp2_barrier_enter_] (_task) => |own| own.begin(Known(Barrier));
    [POMP2_Taskwait_begin pomp2_taskwait_begin_] (_task) => |own| own.begin(Known(TaskWait));
    [POMP2_Task_create_begin pomp2_task_create_begin_ POMP2_Untied_task_create_begin pomp2_untied_task_create_begin_]
        (_new_task _task _if) => |own| own.begin(Known(TaskCreate));
    [POMP2_Assign_handle pomp2_assign_handle_ POMP2_Single_enter pomp2_single_enter_] () => |_| {};
}

followers! {
    POMP2_Parallel_begin pomp2_parallel_begin_ => Directive::begin_work;
    POMP2_Parallel_end pomp2_parallel_end_ => |own| own.end(Known(Parallel));
    POMP2_Parallel_join pomp2_parallel_join_ => |own| own.end(Known(ForkJoin));
    POMP2_Implicit_barrier_enter pomp2_implicit_barrier_enter_ => Directive::reach_own_barrier;
    POMP2_Implicit_barrier_exit pomp2_implicit_barrier_exit_ POMP2_Barrier_exit pomp2_barrier_exit_
        => |own| own.end(Known(Barrier));
    POMP2_For_exit pomp2_do_exit_ => |own| own.end(Known(Loop));
    POMP2_Sections_exit pomp2_sections_exit_ => |own| own.end(Known(Sections));
    POMP2_Workshare_exit pomp2_workshare_exit_ => |own| own.end(Part::Workshare);
    POMP2_Master_end pomp2_master_end_ => |own| own.end(Part::Master);
    POMP2_Atomic_exit pomp2_atomic_exit_ => |own| own.end(Part::Atomic);
    POMP2_Flush_exit pomp2_flush_exit_ => |own| own.end(Part::Flush);
    POMP2_Single_begin pomp2_single_begin_ => |own| own.begin(Known(Single));
    POMP2_Single_end pomp2_single_end_ => |own| own.end(Known(Single));
    POMP2_Critical_begin pomp2_critical_begin_ => |own| {
        own.end(Known(CriticalWait));
        own.begin(Known(Critical));
    };
    POMP2_Ordered_begin pomp2_ordered_begin_ => |own| {
        own.end(Known(OrderedWait));
        own.begin(Known(Ordered));
    };
    // Others may be waiting to enter, so the clock is read only after the thread has left.
    POMP2_Critical_exit pomp2_critical_exit_ => |own| own.end(Known(Critical));
    POMP2_Ordered_exit pomp2_ordered_exit_ => |own| own.end(Known(Ordered));
    POMP2_Taskwait_end pomp2_taskwait_end_ => |own| own.end(Known(TaskWait));
    POMP2_Task_create_end pomp2_task_create_end_ POMP2_Untied_task_create_end pomp2_untied_task_create_end_
        => |own| own.end(Known(TaskCreate));
    POMP2_Task_begin pomp2_task_begin_ POMP2_Untied_task_begin pomp2_untied_task_begin_ => |own| own.begin(Known(Task));
    POMP2_Task_end pomp2_task_end_ POMP2_Untied_task_end pomp2_untied_task_end_ => |own| own.end(Known(Task));
    POMP2_Critical_end pomp2_critical_end_ POMP2_Ordered_end pomp2_ordered_end_ POMP2_Single_exit pomp2_single_exit_
        POMP2_Section_begin pomp2_section_begin_ POMP2_Section_end pomp2_section_end_ => |_| {};
}

/// That may be the OpenMP probe's, which comes before this library.
#[cold]
fn what_the_program_would_call(name: &str) -> *mut c_void {
    let name = CStr::from_bytes_with_nul(name.as_bytes()).unwrap_or_default();
    let found = loader::global_variable(name).or_else(|| loader::definition_anywhere(name));
    found.map_or(null_mut(), |found| Object::newest_version(found, name).as_ptr())
}

/// Each row is `SYMBOL = THE RUNTIME'S, ... => WRAP;`, where `WRAP` gets the real call.
macro_rules! stand_ins {
    ($($($symbol:ident = $real:ident),+ => $wrap:expr;)*) => {$($(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $symbol(lock: *mut c_void) -> c_int {
            static REAL: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
            if REAL.load(Acquire).is_null() {
                REAL.store(keeping_errno(|| what_the_program_would_call(concat!(stringify!($real), "\0"))), Release);
            }
            let wrap: fn(&dyn Fn() -> c_int) -> c_int = $wrap;
            // SAFETY: the runtime's function takes the lock or nothing, and returns an integer or nothing.
            wrap(&|| unsafe {
                type Real = Option<unsafe extern "C" fn(*mut c_void) -> c_int>;
                std::mem::transmute::<*mut c_void, Real>(REAL.load(Acquire)).map_or(1, |real| real(lock))
            })
        }
    )+)*};
}

static LOCKS: Directive = Directive::nowhere();

fn timed(part: Part, real: &dyn Fn() -> c_int) -> c_int {
    LOCKS.begin(part);
    let result = real();
    LOCKS.end(part);
    result
}

stand_ins! {
    POMP2_Init_lock = omp_init_lock, POMP2_Init_nest_lock = omp_init_nest_lock,
    pomp2_init_lock_ = omp_init_lock_, pomp2_init_nest_lock_ = omp_init_nest_lock_,
    POMP2_Destroy_lock = omp_destroy_lock, POMP2_Destroy_nest_lock = omp_destroy_nest_lock,
    pomp2_destroy_lock_ = omp_destroy_lock_, pomp2_destroy_nest_lock_ = omp_destroy_nest_lock_,
    pomp2_lib_get_max_threads_ = omp_get_max_threads => |real| real();
    POMP2_Set_lock = omp_set_lock, POMP2_Set_nest_lock = omp_set_nest_lock,
    pomp2_set_lock_ = omp_set_lock_, pomp2_set_nest_lock_ = omp_set_nest_lock_ => |real| timed(Known(Lock), real);
    POMP2_Unset_lock = omp_unset_lock, POMP2_Unset_nest_lock = omp_unset_nest_lock,
    pomp2_unset_lock_ = omp_unset_lock_, pomp2_unset_nest_lock_ = omp_unset_nest_lock_ => |real| timed(Known(Unlock), real);
    // Failed attempts would flood the trace.
    POMP2_Test_lock = omp_test_lock, POMP2_Test_nest_lock = omp_test_nest_lock,
    pomp2_test_lock_ = omp_test_lock_, pomp2_test_nest_lock_ = omp_test_nest_lock_ => |real| match real() {
        0 => 0,
        held => timed(Known(Lock), &|| held),
    };
}
