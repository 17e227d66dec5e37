//! What a trace holds, whether to trust it, and where its time went.

pub mod call_paths;
pub mod caveats;
pub mod classify;
pub mod compare;
pub mod diagnosis;
pub mod histogram;
pub mod memory;
pub mod metrics;
pub mod open_regions;
pub mod openmp;
pub mod overview;
pub mod pop;
pub mod profile;
pub mod replay;
pub mod samples;
pub mod summary;
pub mod verdict;
pub mod words;

fn grow(sum: &mut u64, more: u64) {
    *sum = sum.saturating_add(more);
}
