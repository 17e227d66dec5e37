//! Replays a run on another network, by Dimemas's rules. `docs/efficiency.md` states them.
//!
//! Each rank reads its own calls as it goes, so memory follows the messages in flight and not the trace's length.

pub mod dimemas;
mod engine;
mod links;
mod meetings;
mod network;
mod omissions;
mod rank;
pub mod retime;
mod script;
pub mod standing;
pub mod template;

use std::ops::Range;

use kymo_trace::Result;
use kymo_trace::paraver::Records;
use kymo_trace::paraver::interest::Marks;

pub use self::network::{Network, bandwidth, latency};

/// What a replay is asked about one rank, in recorded times.
#[derive(Clone, Default)]
pub struct Wishes {
    /// Stretches outside MPI that are to take no time, in order.
    pub skipped: Vec<Range<u64>>,
    /// Moments whose new times are wanted.
    pub marks: Marks,
}

pub struct Outcome {
    /// When the last rank reaches its last event.
    pub runtime: u64,
    /// By rank.
    pub marks: Vec<Marks>,
    /// What the rules left out, each as a sentence.
    pub remarks: Vec<String>,
}

/// Hears the rank, the recorded time and the new one at the entry and the exit of each call.
type Observer<'a> = dyn FnMut(usize, u64, u64) -> Result<()> + 'a;

/// `wishes` are by rank, and may be fewer. The inner error says who is blocked where, if the replay can't finish.
pub fn replay(
    records: &Records,
    network: &Network,
    wishes: Vec<Wishes>,
    observer: Option<&mut Observer<'_>>,
) -> Result<std::result::Result<Outcome, String>> {
    engine::Engine::new(records, network, wishes)?.run(observer)
}
