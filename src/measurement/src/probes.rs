//! The attributes that work through a preloaded library.

use kymo_format::category;

pub struct Probe {
    /// The attribute that asks for it.
    pub attribute: &'static str,
    /// That of the names that it makes, if it makes any.
    pub category: Option<&'static str>,
    /// In `lib/kymo/`.
    pub file: &'static str,
    /// How the names of the libraries that it watches start, unless it watches every program.
    pub watched: &'static [&'static str],
}

pub const FUNCTION_PROBE: &str = "libkymo-functions.so";
const HEAP_PROBE: &str = "libkymo-heap.so";

/// In the order in which they are loaded. The first starts last, so what the others allocate then is not the program's.
pub const PROBES: [Probe; 7] = [
    Probe { attribute: "heap_usage", category: None, file: HEAP_PROBE, watched: &[] },
    Probe { attribute: "memory_alloc", category: None, file: HEAP_PROBE, watched: &[] },
    Probe { attribute: "mpi", category: Some("mpi"), file: "libkymo-mpi.so", watched: &["libmpi"] },
    Probe {
        attribute: "openmp",
        category: Some("openmp"),
        file: "libkymo-openmp.so",
        watched: &["libgomp", "libomp", "libiomp"],
    },
    Probe { attribute: "sample", category: None, file: "libkymo-sampling.so", watched: &[] },
    Probe { attribute: "compiler_inst", category: Some(category::FUNCTION), file: FUNCTION_PROBE, watched: &[] },
    Probe { attribute: "io", category: Some(category::IO), file: "libkymo-io.so", watched: &[] },
];
