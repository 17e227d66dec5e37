//! The categories of the names that tell what goes on inside a process.

/// A function that the compiler has instrumented. Its text is [`UNNAMED_FUNCTION`] until its site is looked up.
pub const FUNCTION: &str = "function";
pub const UNNAMED_FUNCTION: &str = "(function)";
/// An I/O call, which is another name for each path.
pub const IO: &str = "io";
/// A counter whose values are what its thread has counted since the value before.
pub const METRIC: &str = "metric";
/// A counter whose values are levels of the whole process or node.
pub const GAUGE: &str = "gauge";
