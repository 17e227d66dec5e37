//! The functions that are wrapped. A test compares them with those that libgomp exports.

use std::ffi::CStr;

use kymo_format::site::openmp::Construct::{self, *};

use crate::boundary::entry::export;

/// What a function does.
#[derive(Clone, Copy)]
pub enum Role {
    /// Runs the function in its first argument on a new team, which may start inside a work-sharing construct.
    Parallel(Option<Construct>),
    /// The same, as GCC did before 4.9: the caller runs the function itself, and then calls the next.
    ParallelStart(Option<Construct>),
    ParallelEnd,
    WorkStart(Construct),
    WorkEnd {
        waits: bool,
    },
    /// Returns true on the thread that is to run the block. No call marks the block's end.
    SingleStart,
    /// Returns null at once on the thread that is to run the block. The others wait until that calls the next.
    CopyStart,
    CopyEnd,
    /// Waits, as the first construct, to enter the second.
    Enter(Construct, Construct),
    Leave(Construct),
    /// Makes tasks of the function in its first argument.
    Spawn(Construct),
    /// The call is all of the construct.
    Timed(Construct),
    TestLock,
    /// Starts a parallel region of Clang's. It is only looked at, to learn the region's place.
    ClangFork,
    /// Likewise for a task loop, whose place LLVM's runtime does not report.
    ClangTaskLoop,
}

macro_rules! table {
    ($($role:expr => $($name:ident)*;)*) => {
        #[allow(non_camel_case_types)]
        enum Row { $($($name,)*)* }

        pub const ROWS: &[(&CStr, Role)] = {
            use Role::{Parallel, *};
            &[$($((symbol(concat!(stringify!($name), "\0")), $role),)*)*]
        };

        $($(export!($name, Row::$name as usize);)*)*
    };
}

const fn symbol(with_nul: &str) -> &CStr {
    let Ok(symbol) = CStr::from_bytes_with_nul(with_nul.as_bytes()) else { panic!("not a C string") };
    symbol
}

table! {
    Parallel(None) => GOMP_parallel GOMP_parallel_reductions;
    Parallel(Some(Loop)) =>
        GOMP_parallel_loop_dynamic GOMP_parallel_loop_guided GOMP_parallel_loop_maybe_nonmonotonic_runtime
        GOMP_parallel_loop_nonmonotonic_dynamic GOMP_parallel_loop_nonmonotonic_guided
        GOMP_parallel_loop_nonmonotonic_runtime GOMP_parallel_loop_runtime GOMP_parallel_loop_static;
    Parallel(Some(Sections)) => GOMP_parallel_sections;
    ParallelStart(None) => GOMP_parallel_start;
    ParallelStart(Some(Loop)) =>
        GOMP_parallel_loop_dynamic_start GOMP_parallel_loop_guided_start GOMP_parallel_loop_runtime_start
        GOMP_parallel_loop_static_start;
    ParallelStart(Some(Sections)) => GOMP_parallel_sections_start;
    ParallelEnd => GOMP_parallel_end;
    WorkStart(Loop) =>
        GOMP_loop_doacross_dynamic_start GOMP_loop_doacross_guided_start GOMP_loop_doacross_runtime_start
        GOMP_loop_doacross_start GOMP_loop_doacross_static_start GOMP_loop_dynamic_start GOMP_loop_guided_start
        GOMP_loop_maybe_nonmonotonic_runtime_start GOMP_loop_nonmonotonic_dynamic_start
        GOMP_loop_nonmonotonic_guided_start GOMP_loop_nonmonotonic_runtime_start GOMP_loop_ordered_dynamic_start
        GOMP_loop_ordered_guided_start GOMP_loop_ordered_runtime_start GOMP_loop_ordered_start
        GOMP_loop_ordered_static_start GOMP_loop_runtime_start GOMP_loop_start GOMP_loop_static_start
        GOMP_loop_ull_doacross_dynamic_start GOMP_loop_ull_doacross_guided_start GOMP_loop_ull_doacross_runtime_start
        GOMP_loop_ull_doacross_start GOMP_loop_ull_doacross_static_start GOMP_loop_ull_dynamic_start
        GOMP_loop_ull_guided_start GOMP_loop_ull_maybe_nonmonotonic_runtime_start
        GOMP_loop_ull_nonmonotonic_dynamic_start GOMP_loop_ull_nonmonotonic_guided_start
        GOMP_loop_ull_nonmonotonic_runtime_start GOMP_loop_ull_ordered_dynamic_start GOMP_loop_ull_ordered_guided_start
        GOMP_loop_ull_ordered_runtime_start GOMP_loop_ull_ordered_start GOMP_loop_ull_ordered_static_start
        GOMP_loop_ull_runtime_start GOMP_loop_ull_start GOMP_loop_ull_static_start;
    WorkStart(Sections) => GOMP_sections2_start GOMP_sections_start;
    WorkEnd { waits: true } => GOMP_loop_end GOMP_loop_end_cancel GOMP_sections_end GOMP_sections_end_cancel;
    WorkEnd { waits: false } => GOMP_loop_end_nowait GOMP_sections_end_nowait;
    SingleStart => GOMP_single_start;
    CopyStart => GOMP_single_copy_start;
    CopyEnd => GOMP_single_copy_end;
    Timed(Barrier) => GOMP_barrier GOMP_barrier_cancel;
    Enter(CriticalWait, Critical) => GOMP_critical_name_start GOMP_critical_start;
    Leave(Critical) => GOMP_critical_end GOMP_critical_name_end;
    Enter(OrderedWait, Ordered) => GOMP_ordered_start;
    Leave(Ordered) => GOMP_ordered_end;
    Spawn(TaskCreate) => GOMP_task;
    Spawn(TaskLoop) => GOMP_taskloop GOMP_taskloop_ull;
    Timed(TaskWait) => GOMP_taskwait GOMP_taskwait_depend;
    Timed(TaskGroup) => GOMP_taskgroup_end;
    Timed(Lock) => omp_set_lock omp_set_lock_ omp_set_nest_lock omp_set_nest_lock_;
    Timed(Unlock) => omp_unset_lock omp_unset_lock_ omp_unset_nest_lock omp_unset_nest_lock_;
    TestLock => omp_test_lock omp_test_lock_ omp_test_nest_lock omp_test_nest_lock_;
    ClangFork => __kmpc_fork_call;
    ClangTaskLoop => __kmpc_taskloop __kmpc_taskloop_5;
}
