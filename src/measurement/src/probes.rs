//! The attributes that work through a library in the program.

use kymo_format::category;
use kymo_format::site::openmp;

use crate::Measurement;

/// How a probe gets into a program.
#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    Preloaded,
    /// Its runtime loads it, if the program has one, from the list in this variable. With the list's separator; where
    /// there is none, a tool that the user has named stays alone.
    NamedIn(&'static str, Option<&'static str>),
}

pub struct Probe {
    /// The attribute that asks for it.
    pub attribute: &'static str,
    /// That of the names that it makes, if it makes any.
    pub category: Option<&'static str>,
    /// In `lib/kymo/`.
    pub file: &'static str,
    /// How the names of the libraries that it watches start, unless it watches every program.
    pub watched: &'static [&'static str],
    pub way: Way,
}

pub const FUNCTION_PROBE: &str = "libkymo-functions.so";
/// It is only ever linked.
pub const OPARI_PROBE: &str = "libkymo-opari.so";
const HEAP_PROBE: &str = "libkymo-heap.so";
const MPI_PROBE: &str = "libkymo-mpi.so";

const fn probe(attribute: &'static str, category: Option<&'static str>, file: &'static str) -> Probe {
    Probe { attribute, category, file, watched: &[], way: Way::Preloaded }
}

/// One whose category is its attribute.
const fn watcher(attribute: &'static str, file: &'static str, watched: &'static [&'static str], way: Way) -> Probe {
    Probe { attribute, category: Some(attribute), file, watched, way }
}

/// In the order in which they are loaded. The first starts last, so what the others allocate then is not the program's.
pub const PROBES: [Probe; 12] = [
    probe("heap_usage", None, HEAP_PROBE),
    probe("memory_alloc", None, HEAP_PROBE),
    watcher(category::MPI, MPI_PROBE, &["libmpi"], Way::Preloaded),
    watcher(category::MPIT, MPI_PROBE, &["libmpi"], Way::Preloaded),
    watcher(category::SHMEM, "libkymo-shmem.so", &["liboshmem", "libsma", "libshmem"], Way::Preloaded),
    watcher(openmp::CATEGORY, "libkymo-openmp.so", &["libgomp", "libomp", "libiomp"], Way::Preloaded),
    probe("sample", None, "libkymo-sampling.so"),
    probe("compiler_inst", Some(category::FUNCTION), FUNCTION_PROBE),
    probe("io", Some(category::IO), "libkymo-io.so"),
    watcher(category::OPENCL, "libkymo-opencl.so", &[], Way::NamedIn("OPENCL_LAYERS", Some(":"))),
    watcher(category::OPENACC, "libkymo-openacc.so", &[], Way::NamedIn("ACC_PROFLIB", Some(";"))),
    watcher(category::NVTX, "libkymo-nvtx.so", &[], Way::NamedIn("NVTX_INJECTION64_PATH", None)),
];

impl Probe {
    /// The variable that names it.
    pub fn variable(&self) -> &'static str {
        if let Way::NamedIn(variable, _) = self.way { variable } else { "LD_PRELOAD" }
    }
}

impl Measurement {
    /// Whether the compiler is to put a hook into every function. kymo has no other way to time them all.
    pub fn has_hooks(&self) -> bool {
        self.is_on("compiler_inst") || self.text("source_inst") == "automatic"
    }

    /// Whether OpenMP's directives are rewritten, rather than its runtime watched.
    pub fn uses_opari(&self) -> bool {
        self.text("openmp") == "opari"
    }

    /// Whether the names that a probe makes are to be kept.
    pub fn records(&self, probe: &Probe) -> bool {
        if probe.file == FUNCTION_PROBE { self.has_hooks() } else { self.is_on(probe.attribute) }
    }

    pub fn loads(&self, probe: &Probe) -> bool {
        self.records(probe) && !(probe.attribute == openmp::CATEGORY && self.uses_opari())
    }
}
