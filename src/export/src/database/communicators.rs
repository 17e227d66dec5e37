//! The model names a peer by its rank in the world, and a database by its rank in the communicator.

use std::collections::HashMap;
use std::sync::Arc;

use kymo_format::members::Members;
use kymo_format::record;
use kymo_trace::{Communicator, Trace};

/// For each process, the indices of the communicators that it is in.
pub fn memberships(trace: &Trace) -> Vec<Vec<u32>> {
    let mut memberships = vec![Vec::new(); trace.processes.len()];
    for (index, Communicator { members, remote }) in (0..).zip(&trace.communicators) {
        for rank in members.iter().chain(remote.iter().flat_map(|remote| remote.iter())) {
            if let Ok(process) = trace.processes.binary_search_by_key(&(rank as u32), |process| process.task) {
                memberships[process].push(index);
            }
        }
    }
    memberships
}

/// Those whom one process can address through a communicator.
pub struct Peers {
    group: Arc<Members>,
    /// By world rank. It is made when a peer's two ranks first differ.
    ranks: Option<HashMap<i32, u32>>,
}

impl Peers {
    /// Gives the definition too, as `task` sees it.
    pub fn of(trace: &Trace, index: u32, task: u32) -> (Self, record::Communicator) {
        let Communicator { mut members, mut remote } = trace.communicators[index as usize].clone();
        if let Some(remote) = remote.as_mut().filter(|remote| remote.iter().any(|rank| rank == task as i32)) {
            std::mem::swap(&mut members, remote);
        }
        let definition = record::Communicator {
            id: index + 1,
            key: index.into(),
            members: (*members).clone(),
            remote: remote.as_deref().cloned(),
        };
        (Self { group: remote.unwrap_or(members), ranks: None }, definition)
    }

    pub fn rank_of(&mut self, world_rank: u32) -> Option<u32> {
        if self.ranks.is_none() && self.group.get(world_rank) == Some(world_rank as i32) {
            return Some(world_rank);
        }
        self.ranks.get_or_insert_with(|| self.group.iter().zip(0..).collect()).get(&(world_rank as i32)).copied()
    }
}
