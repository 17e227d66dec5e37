//! A measurement in the recorder's terms.

use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use crate::metrics::Source;
pub use crate::units::ALWAYS;
use crate::{Measurement, Setting, units};

/// What a thread does when its ring is full.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnFull {
    Wait,
    Drop,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    pub on_full: OnFull,
    /// The most bytes that the databases of a run may take together.
    pub max_size: Option<u64>,
    /// Where rings go. By default that depends on the trace's file system.
    pub ring_directory: Option<PathBuf>,
    /// A power of two.
    pub ring_bytes: u64,
    pub flush_interval: Duration,
    /// In nanoseconds since the recorder was loaded.
    pub window: Range<u64>,
    /// Patterns for the names that are left out.
    pub exclude: Vec<String>,
    /// The file that chooses among instrumented functions.
    pub select_file: Option<PathBuf>,
    pub sampling: Option<Sampling>,
    pub throttle: Option<Throttle>,
    /// Those beside `TIME`.
    pub metrics: Vec<(String, Source)>,
    pub heap_usage: bool,
    /// How many frames an allocation keeps, if they are recorded.
    pub allocation_depth: Option<usize>,
    pub resident_memory: bool,
    pub system_load: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampling {
    pub period_ns: u64,
    /// At least 1.
    pub depth: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Throttle {
    pub calls: u64,
    pub per_call_ns: u64,
}

/// Unless `unwind_depth` is more.
const ALLOCATION_DEPTH: usize = 32;

/// Whether a process takes part in the measurement, as far as its rank decides that.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    Records,
    SitsOut,
    /// No rank of the job records, and it falls to this one to say so, in this sentence.
    SpeaksForNone(String),
}

impl Measurement {
    pub fn settings(&self) -> Settings {
        let bytes = |name| if let Setting::Number(bytes) = self.get(name) { Some(bytes as u64) } else { None };
        let exclude = match self.get("exclude") {
            _ if self.is_on("baseline") => vec!["*".into()],
            Setting::List(patterns) => patterns,
            _ => Vec::new(),
        };
        let path = |name| Some(self.text(name)).filter(|path| !path.is_empty()).map(PathBuf::from);
        let depth = self.number("unwind_depth") as usize;
        let period_ns = 1000 * Some(self.number("sampling_period")).filter(|&period| period > 0).unwrap_or(10_000);
        Settings {
            select_file: path("select_file"),
            sampling: self.is_on("sample").then_some(Sampling { period_ns, depth: depth.max(1) }),
            throttle: self.is_on("throttle").then(|| Throttle {
                calls: self.number("throttle_num_calls"),
                per_call_ns: 1000 * self.number("throttle_per_call"),
            }),
            metrics: self.metrics().unwrap_or_default(),
            heap_usage: self.is_on("heap_usage"),
            allocation_depth: self.is_on("memory_alloc").then_some(depth.max(ALLOCATION_DEPTH)),
            resident_memory: self.is_on("track_memory_footprint"),
            system_load: self.is_on("system_load"),
            on_full: if self.text("on_full") == "drop" { OnFull::Drop } else { OnFull::Wait },
            max_size: bytes("max_size"),
            ring_directory: path("ring_directory"),
            ring_bytes: bytes("ring_size").unwrap_or_default(),
            flush_interval: Duration::from_nanos(units::nanoseconds(&self.text("flush_interval")).unwrap_or_default()),
            window: units::window(&self.text("time_window")).unwrap_or(ALWAYS),
            exclude,
        }
    }

    /// A sentence, if a run that has taken so long was over before anything was to be recorded.
    pub fn missed_window(&self, run_ns: u64) -> Option<String> {
        let (window, ms) = (self.text("time_window"), run_ns.div_ceil(1_000_000));
        (run_ns < self.settings().window.start)
            .then(|| format!("the program ended after {ms} ms, before `time_window = {window}` began"))
    }

    /// Whether a process is the one that tells the user what holds for all: the first rank that records, or else rank 0.
    pub fn is_speaker(&self, place: Option<(u32, u32)>) -> bool {
        place.is_none_or(|(rank, size)| {
            self.ranks().and_then(|ranks| ranks.among(size).get(0)).unwrap_or(0) as u32 == rank
        })
    }

    /// `place` is a rank and its job's size. A process that is not known to be a rank always records.
    pub fn part_of(&self, place: Option<(u32, u32)>) -> Part {
        match self.ranks().zip(place) {
            Some((ranks, (0, size))) if ranks.among(size).is_empty() => {
                Part::SpeaksForNone(format!("`ranks = {}` selects none of the job's {size}", self.text("ranks")))
            }
            Some((ranks, (rank, _))) if !ranks.contains(rank) => Part::SitsOut,
            _ => Part::Records,
        }
    }
}
