//! What the events of a `.prv` are in the trace model.

use kymo_format::site::openmp::Construct;

use super::Labels;
use super::numbers::{self, event};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// A value opens a region inside the open ones, and 0 closes the innermost of its type.
    Nested(&'static str),
    /// A value also closes the open region of its type.
    InTurn(&'static str),
    /// Regions in turn that need not nest with the others.
    Lane,
    /// An instant whose value is its name.
    Instant,
    Counter,
    /// Tracing is switched off or on.
    Switch,
    /// An argument of the region that begins or ends at its time, or else an instant.
    Detail,
}

/// Extrae's own types lie here. Those not listed below are details, even where their values have labels.
const EXTRAE: std::ops::Range<u32> = 30_000_000..event::INSTANT;
const TRACER_START: u32 = 40_000_002;
const INPUT_OUTPUT: u32 = 40_000_004;
const PTHREAD_FUNCTION: u32 = 60_000_020;

impl Meaning {
    pub fn of(kind: u32, labels: &Labels) -> Self {
        use event::*;
        match kind {
            POINT_TO_POINT..=MPI_IO => Self::InTurn("mpi"),
            USER_REGION | PTHREAD_FUNCTION => Self::Nested(""),
            OPENMP_PARALLEL | OPENMP_FUNCTION | OPENMP_TASK | OPENMP_TASK_CREATION => Self::Nested("openmp"),
            OPENMP_BARRIER | OPENMP_WORK_SHARING | OPENMP_JOIN => Self::Nested("openmp"),
            INPUT_OUTPUT => Self::Nested("io"),
            TRACER_START | FLUSH => Self::InTurn("tracer"),
            TRACING => Self::Switch,
            INSTANT => Self::Instant,
            _ if COUNTERS.iter().any(|counters| counters.contains(&kind)) => Self::Counter,
            _ if EXTRAE.contains(&kind) || (INSTANT..FIRST_COUNTER).contains(&kind) => Self::Detail,
            _ if labels.of_type(kind).is_some_and(|label| label.starts_with("Overlapping region ")) => Self::Lane,
            // A user's type has regions if its labels say that 0 ends something.
            _ if labels.of_value(kind, 0).is_some() => Self::InTurn(""),
            _ => Self::Detail,
        }
    }

    pub fn names_values(self) -> bool {
        !matches!(self, Self::Counter | Self::Switch | Self::Detail)
    }

    pub fn category(self) -> &'static str {
        if let Self::Nested(category) | Self::InTurn(category) = self { category } else { "" }
    }
}

/// That of the regions of a type, where it shapes the work of a team.
pub fn construct(kind: u32, value: i64) -> Option<Construct> {
    match kind {
        event::OPENMP_PARALLEL => Some(Construct::ForkJoin),
        event::OPENMP_FUNCTION => Some(Construct::Parallel),
        event::OPENMP_BARRIER => Some(Construct::Barrier),
        // The other value of a join is one that does not wait.
        event::OPENMP_JOIN if value == 1 => Some(Construct::Barrier),
        _ => None,
    }
}

/// What to call a value, or with 0 its type.
pub fn name(kind: u32, value: i64, labels: &Labels) -> String {
    let of_type = labels.of_type(kind).map_or_else(|| format!("event {kind}"), String::from);
    match (value, labels.of_value(kind, value)) {
        (0, _) => of_type,
        // These values only say "begin".
        (1, _) if matches!(kind, TRACER_START | event::FLUSH | event::OPENMP_BARRIER) => of_type,
        (_, Some(label))
            if matches!(kind, event::OPENMP_PARALLEL | event::OPENMP_WORK_SHARING | event::OPENMP_JOIN) =>
        {
            format!("{of_type}: {label}")
        }
        (_, Some(label)) => label.into(),
        (_, None) => numbers::mpi_name(kind, value).unwrap_or_else(|| format!("{of_type}: {value}")),
    }
}
