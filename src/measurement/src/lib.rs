//! What is to be recorded, and which run it belongs to. The recorder and `kymo run` both read it from here.

mod environment;
pub mod job;
pub mod settings;

pub use environment::Environment;

/// Names the trace directory.
pub const OUTPUT_VARIABLE: &str = "KYMO_OUTPUT";
/// Names the run, for all that an outer `kymo run` starts.
pub const RUN_VARIABLE: &str = "KYMO_RUN";
