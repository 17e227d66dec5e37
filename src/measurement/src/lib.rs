//! What is to be recorded, and which run it belongs to. The recorder and `kymo run` both read it from here.
//!
//! All that is known of an attribute is its row in [`ATTRIBUTES`]. The recorder may run this code in a signal handler
//! of a program that traps on floating-point operations, so it uses no floats and little stack.

mod attribute;
mod built_in;
pub mod choice;
mod environment;
mod file;
pub mod job;
mod measurement;
pub mod metrics;
mod probes;
mod ranks;
mod rules;
mod selection;
pub mod settings;
pub mod store;
mod table;
mod units;
mod value;
mod words;

pub use attribute::{Attribute, Kind, Support};
pub use environment::Environment;
pub use kymo_format::measurement::Setting;
pub use measurement::{Changes, Measurement, encode_records};
pub use probes::{FUNCTION_PROBE, OPARI_PROBE, PROBES, Probe, Way};
pub use selection::Selection;
pub use table::ATTRIBUTES;
pub use value::{is_on, shown};
pub use words::nearest;

/// Starts the name of each of kymo's variables.
pub const VARIABLE_PREFIX: &str = "KYMO_";
/// Names the trace directory.
pub const OUTPUT_VARIABLE: &str = "KYMO_OUTPUT";
/// Names a measurement, or its file.
pub const MEASUREMENT_VARIABLE: &str = "KYMO_MEASUREMENT";
/// Holds the measurement that `kymo run` has loaded, so that no process of the program has to find it again.
pub const LOADED_VARIABLE: &str = "KYMO_LOADED";
/// Names the run, for all that an outer `kymo run` starts.
pub const RUN_VARIABLE: &str = "KYMO_RUN";
/// Names the file in which a recorder enters its database, so that the `kymo run` above it need not search for that.
pub const ROSTER_VARIABLE: &str = "KYMO_ROSTER";
/// If set, nothing is recorded and nothing is said. `kymo run` sets it where it can't record, or is not to.
pub const OFF_VARIABLE: &str = "KYMO_OFF";
/// Its value in the first case.
pub const OFF_AFTER_FAILURE: &str = "failed";

/// Why a measurement can't be had, as a sentence for the user.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// What was asked for is not a valid measurement.
    #[error("{0}")]
    Invalid(String),
    /// A measurement is missing or in the way, or its file can't be read or written.
    #[error("{0}")]
    Store(String),
}

pub type Result<T> = std::result::Result<T, Fault>;

impl Fault {
    /// Says where the fault was found.
    fn at(self, place: impl std::fmt::Display) -> Self {
        match self {
            Self::Invalid(text) => Self::Invalid(format!("{place}: {text}")),
            Self::Store(text) => Self::Store(format!("{place}: {text}")),
        }
    }

    fn of_file(path: &std::path::Path, cause: impl std::fmt::Display) -> Self {
        Self::Store(format!("{}: {cause}", path.display()))
    }
}
