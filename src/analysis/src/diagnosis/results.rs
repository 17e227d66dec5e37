//! What a diagnosis says. Ranks and threads count from 0; outside a job, a rank is a process.

use serde::{Deserialize, Serialize};

/// Stands for the time in which no region is open.
pub const NO_REGION: &str = "(no region)";
/// Stands for the time in which recording was paused.
pub const PAUSED: &str = "(paused)";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    LateSender,
    LateReceiver,
    /// An MPI barrier is one too.
    Collective,
    OpenmpBarrier,
    /// OpenMP's workers idle between parallel regions.
    OpenmpSerial,
    /// Only of a finding.
    SharedCore,
}

impl Kind {
    pub fn title(self) -> &'static str {
        match self {
            Self::LateSender => "late sender",
            Self::LateReceiver => "late receiver",
            Self::Collective => "collective",
            Self::OpenmpBarrier => "OpenMP barrier",
            Self::OpenmpSerial => "OpenMP serial",
            Self::SharedCore => "shared core",
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub kind: Kind,
    /// The cause. Of several, the one that causes the most.
    pub rank: u32,
    /// What the cause was in. It is empty for a shared core.
    pub region: String,
    /// The time that threads waited because of it, summed over those threads.
    pub lost_ns: u64,
    pub text: String,
}

/// All waits of one kind that have one root cause.
#[derive(Clone, Debug, Serialize)]
pub struct Wait {
    pub kind: Kind,
    pub rank: u32,
    pub region: String,
    pub lost_ns: u64,
}

/// The chain of work, across ranks and threads, that ends with the run and has no wait in it.
#[derive(Clone, Debug, Serialize)]
pub struct CriticalPath {
    pub length_ns: u64,
    /// By falling time.
    pub regions: Vec<PathRegion>,
    /// By falling time.
    pub ranks: Vec<PathRank>,
}

#[derive(Clone, Debug, Serialize)]
pub struct PathRegion {
    pub name: String,
    /// Without the regions inside.
    pub time_ns: u64,
    /// Of the path's length, as a part of 1.
    pub share: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct PathRank {
    pub rank: u32,
    pub time_ns: u64,
    pub share: f64,
}

/// Where a thread ran.
#[derive(Clone, Debug, Serialize)]
pub struct Place {
    pub rank: u32,
    pub thread: u32,
    /// Empty if it is not known.
    pub node: String,
    /// Those that it was allowed on, as `taskset` takes them: `0-3,8`. Empty if they are not known.
    pub cores: String,
    /// Whether it was among more threads than these cores.
    pub shared: bool,
}
