//! What is to be recorded, and which run it belongs to. The recorder and `kymo run` both read it from here.

mod environment;
pub mod job;
pub mod settings;

pub use environment::Environment;

/// Names the trace directory.
pub const OUTPUT_VARIABLE: &str = "KYMO_OUTPUT";
/// Names the run, for all that an outer `kymo run` starts.
pub const RUN_VARIABLE: &str = "KYMO_RUN";
/// Names the file in which a recorder enters its database, so that the `kymo run` above it need not search for that.
pub const ROSTER_VARIABLE: &str = "KYMO_ROSTER";
/// If set, nothing is recorded and nothing is said. `kymo run` sets it once it has said why it can't record.
pub const OFF_VARIABLE: &str = "KYMO_OFF";
