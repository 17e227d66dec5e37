//! The categories of the names that probes make.

pub const MPI: &str = "mpi";
// Each of these is also the name of the attribute that asks for it.
pub const SHMEM: &str = "shmem";
pub const OPENCL: &str = "opencl";
pub const OPENACC: &str = "openacc";
pub const NVTX: &str = "nvtx";
/// A counter that is one of MPI's performance variables.
pub const MPIT: &str = "mpit";
/// How the names start that OpenCL has on a queue's track. Its calls have no blank.
pub const OPENCL_COMMAND: &str = "cl ";
/// A function that the compiler has instrumented. Its text is [`UNNAMED_FUNCTION`] until its site is looked up.
pub const FUNCTION: &str = "function";
pub const UNNAMED_FUNCTION: &str = "(function)";
/// An I/O call, which is another name for each path.
pub const IO: &str = "io";
/// A counter whose values are what its thread has counted since the value before.
pub const METRIC: &str = "metric";
/// A counter whose values are levels of the whole process or node.
pub const GAUGE: &str = "gauge";
