//! All that is known of a trace before its events are read. Times are nanoseconds since the run began.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use kymo_format::measurement::Measurement;
use kymo_format::members::Members;
use kymo_format::memory::Memory;
use kymo_format::site::Symbol;
use kymo_format::site::openmp::Construct;
use kymo_format::{MAX_RANKS, category};
use serde::Serialize;

use crate::consumer::Part;
use crate::crew::Crew;
use crate::excerpt::Selection;
use crate::paraver::Records;
use crate::samples::Samples;
use crate::scratch::Scratch;
use crate::{Progress, Totals};

/// An index into [`Trace::names`].
pub type NameId = u32;

#[derive(Clone)]
pub struct Trace {
    pub format: Format,
    /// As the user gave it.
    pub path: PathBuf,
    pub run: Run,
    pub measurement: Option<Measurement>,
    /// Only of a run on several nodes.
    pub alignment: Option<Alignment>,
    /// The others in the same directory, oldest first.
    pub other_runs: Vec<Run>,
    /// Every file that the trace was read from.
    pub files: Vec<PathBuf>,
    /// What the input's own clock read at the time 0, in nanoseconds.
    pub origin: i64,
    pub duration: u64,
    /// The size of the job; 0 if the run is not one.
    pub ranks: u32,
    /// Whether only a part of the run was asked for, so that other ranks are not expected.
    pub is_excerpt: bool,
    /// Those that left a trace, by task.
    pub processes: Vec<Process>,
    /// By process, the main thread first.
    pub threads: Vec<Thread>,
    /// In the same order.
    pub thread_identities: Vec<Identity>,
    /// In the same order.
    pub thread_affinities: Vec<Option<Affinity>>,
    /// The last one stands in for every name that has no definition.
    pub names: Vec<Name>,
    /// The world comes first, if there is any.
    pub communicators: Vec<Communicator>,
    pub samples: Samples,
    /// What could not be read and is of no one process, each as a sentence.
    pub unreadable: Vec<String>,
    /// What else a user should know of how the trace was read.
    pub remarks: Vec<String>,
    pub progress: Arc<dyn Progress>,
    pub crew: Crew,
    pub(crate) met_unknown_name: Arc<AtomicBool>,
    /// Of a [narrowed](Self::narrowed) trace, what it is a part of, and which part.
    pub(crate) whole: Option<Arc<(Self, Selection)>>,
    pub(crate) records: Option<Arc<Records>>,
    pub(crate) scratch: Arc<Scratch>,
    /// By process.
    pub(crate) parts: Vec<Arc<dyn Part>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Kymo,
    Dasf,
    Chrome,
    Paraver,
    PerfScript,
}

impl Format {
    pub fn title(self) -> &'static str {
        match self {
            Self::Kymo => "kymo",
            Self::Dasf => "DASF",
            Self::Chrome => "Chrome JSON",
            Self::Paraver => "Paraver",
            Self::PerfScript => "perf script",
        }
    }
}

/// How the nodes' clocks were brought together.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Alignment {
    pub nodes: Vec<NodeCorrection>,
    /// How far two nodes' times may still be apart; `None` if no message tells.
    pub error_ns: Option<u64>,
    /// The messages that still arrive before they are sent.
    pub violations: u64,
}

/// What was added to a node's wall clock at the start, and how quickly that grew.
#[derive(Clone, Debug, Default, Serialize)]
pub struct NodeCorrection {
    pub host: String,
    pub offset_ns: i64,
    pub drift_ppm: f64,
}

/// An id that a program gave a process or a thread.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(untagged)]
pub enum Given {
    Number(i64),
    Text(String),
    Nothing,
}

#[derive(Clone, Debug, Default)]
pub struct Identity {
    /// Only of one that exists by this id alone.
    pub given: Option<Given>,
    /// What a metadata event calls it.
    pub label: Option<String>,
}

impl Identity {
    /// What a user knows it by, if not by its number.
    pub fn name(&self) -> Option<String> {
        self.label.clone().or_else(|| match self.given.as_ref()? {
            Given::Number(number) => Some(number.to_string()),
            Given::Text(text) => Some(text.clone()),
            Given::Nothing => None,
        })
    }
}

/// Where on its node a thread was allowed to run.
#[derive(Clone, Debug, PartialEq)]
pub struct Affinity {
    /// From 0.
    pub cores: Members,
    /// The part of its life in which it was ready to run but had no core; 0 if that is not known.
    pub queued: f64,
}

/// A foreign format knows none of this.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Run {
    pub id: String,
    /// On the wall clock, in nanoseconds since 1970.
    pub started_ns: u64,
    pub command: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Name {
    pub text: String,
    /// The probe that made it, or the category that a foreign format gives; else empty.
    pub category: String,
    /// Whether bytes that are not text were replaced by `\xNN`.
    pub escaped: bool,
    /// Of the values recorded under it, if it names a counter.
    pub counter: Option<CounterRange>,
    /// The source file and line that first used it.
    pub location: Option<(String, u32)>,
    /// The place in the code that it is kept apart for.
    pub symbol: Option<Symbol>,
    /// The file that an I/O call is on; else empty.
    pub path: String,
    /// Whether it is a function that some process stopped recording.
    pub is_throttled: bool,
    /// Of a `.prv`'s, whose text does not tell. Ask [`Self::construct`].
    pub typed_as: Option<Construct>,
}

impl Name {
    pub(crate) fn stand_in() -> Self {
        Self { text: "(unknown name)".into(), ..Self::default() }
    }

    #[inline]
    pub fn is_mpi(&self) -> bool {
        self.category == category::MPI
    }

    pub fn is_shmem(&self) -> bool {
        self.category == category::SHMEM
    }

    /// Whether its regions are calls that a probe has recorded, which may have details.
    #[inline]
    pub fn is_call(&self) -> bool {
        self.is_mpi()
            || self.is_io()
            || matches!(&*self.category, category::SHMEM | category::OPENCL | category::OPENACC)
    }

    /// Whether it is of what a device does, on the track of its queue.
    pub fn is_command(&self) -> bool {
        self.category == category::OPENCL && self.text.starts_with(category::OPENCL_COMMAND)
    }

    /// The OpenMP construct that it names.
    pub fn construct(&self) -> Option<Construct> {
        self.typed_as.or_else(|| Construct::of(&self.category, &self.text))
    }

    pub fn is_io(&self) -> bool {
        self.category == category::IO && !self.path.is_empty()
    }

    pub fn is_metric(&self) -> bool {
        self.category == category::METRIC
    }

    /// The place of a call, as opposed to that of a function's own code.
    pub fn site(&self) -> Option<&Symbol> {
        self.symbol.as_ref().filter(|_| self.category != category::FUNCTION)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CounterRange {
    /// The largest finite magnitude.
    pub largest: f64,
    /// How many decimal places give every value to 12 digits.
    pub decimals: i32,
}

impl CounterRange {
    pub(crate) fn include(&mut self, value: f64) {
        let is_whole = |scaled: f64| !scaled.is_finite() || (scaled - scaled.round()).abs() <= scaled.abs() * 1e-12;
        if value.is_finite() {
            self.largest = self.largest.max(value.abs());
            while !is_whole(value * 10f64.powi(self.decimals)) {
                self.decimals += 1;
            }
        }
    }

    pub(crate) fn merge(&mut self, other: Self) {
        *self = Self { largest: self.largest.max(other.largest), decimals: self.decimals.max(other.decimals) };
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Communicator {
    pub members: Arc<Members>,
    /// The other side of an inter-communicator.
    pub remote: Option<Arc<Members>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    #[default]
    Clean,
    /// It exited without finalising the MPI that it had started.
    Aborted,
    Running,
    Killed,
    /// It recorded no end, and can't be seen from this node.
    Unknown,
}

#[derive(Clone, Debug, Default)]
pub struct Process {
    /// From 0: its rank, or a number after the ranks.
    pub task: u32,
    pub identity: Identity,
    pub host: String,
    pub pid: u32,
    pub command: Vec<String>,
    pub clock: String,
    pub start: u64,
    /// The last time at which it is known to have lived.
    pub end: u64,
    pub ending: Ending,
    /// Its part of [`Trace::threads`].
    pub threads: Range<usize>,
    pub pauses: Vec<Range<u64>>,
    pub events: u64,
    pub lost_events: u64,
    /// From when some of its events may be missing.
    pub first_gap: Option<u64>,
    /// Whether what it had not flushed could not be found.
    pub tail_may_be_missing: bool,
    /// Whether the recorder gave up before the process ended.
    pub recording_failed: bool,
    /// What could not be read, each as a sentence.
    pub damage: Vec<String>,
    /// What the recorder had to say.
    pub notes: Vec<String>,
    /// What it was made with and ran in, such as the versions of kymo and MPI.
    pub facts: BTreeMap<String, String>,
    pub totals: Option<Totals>,
    /// Its stacks are those of [`Samples::stacks`].
    pub memory: Option<Memory>,
}

impl Process {
    /// A call in a pause or a gap leaves no trace, so later ones can't be counted.
    pub fn sees_all_until(&self) -> u64 {
        self.pauses.first().map_or(u64::MAX, |pause| pause.start).min(self.first_gap.unwrap_or(u64::MAX))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Thread {
    /// Its place in [`Trace::threads`].
    pub index: usize,
    /// Its process's place in [`Trace::processes`].
    pub process: usize,
    pub task: u32,
    /// From 0, within its process.
    pub number: u32,
    pub tid: u32,
    /// All of its events lie between these two.
    pub start: u64,
    pub end: u64,
}

impl Trace {
    /// How many task numbers there are, with those of missing ranks.
    pub fn tasks(&self) -> u32 {
        self.processes.last().map_or(0, |last| last.task + 1).max(self.ranks)
    }

    pub fn process_of_task(&self, task: u32) -> Option<&Process> {
        self.processes.binary_search_by_key(&task, |process| process.task).ok().map(|index| &self.processes[index])
    }

    /// By rank, whether the measurement told it to record.
    pub fn chosen_ranks(&self) -> Vec<bool> {
        let chosen = self.measurement.as_ref().and_then(|measurement| measurement.ranks.as_ref());
        let mut is_chosen = vec![chosen.is_none(); self.ranks as usize];
        for rank in chosen.iter().flat_map(|ranks| ranks.iter()).take(MAX_RANKS as usize) {
            is_chosen.get_mut(rank as usize).into_iter().for_each(|is_chosen| *is_chosen = true);
        }
        is_chosen
    }

    /// What to call a task in a sentence.
    pub fn describe_task(&self, task: u32) -> String {
        format!("{} {task}", if task < self.ranks { "rank" } else { "process" })
    }

    #[cold]
    pub(crate) fn unknown_name(&self) -> NameId {
        self.met_unknown_name.store(true, Relaxed);
        self.names.len() as NameId - 1
    }

    /// The names without the stand-in, unless an event that has been read needed it.
    pub fn names_in_use(&self) -> &[Name] {
        &self.names[..self.names.len() - usize::from(!self.met_unknown_name.load(Relaxed))]
    }
}
