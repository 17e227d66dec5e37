//! The facts of a Paraver trace's header, under the names of the HDF5 attributes.

use kymo_trace::paraver::Header;
use serde::Serialize;

#[derive(Serialize)]
pub struct HeaderFacts<'a> {
    pub captured: &'a str,
    pub ns_elapsed: u64,
    pub nodes: usize,
    pub procs_per_node: &'a [u32],
    pub num_appl: usize,
    pub commsize: usize,
    /// For each task, its number of threads and its node.
    pub rank_threads: Vec<[u32; 2]>,
}

impl<'a> HeaderFacts<'a> {
    pub(super) fn of(header: &'a Header) -> Self {
        let rank_threads: Vec<_> = header.applications.iter().flatten().map(|task| [task.threads, task.node]).collect();
        Self {
            captured: &header.captured,
            ns_elapsed: header.duration,
            nodes: header.nodes.len(),
            procs_per_node: &header.nodes,
            num_appl: header.applications.len(),
            commsize: rank_threads.len(),
            rank_threads,
        }
    }
}
