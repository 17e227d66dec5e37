//! The call paths of all threads, as one tree under the program.

use indexmap::IndexSet;
use kymo_analysis::call_paths::namesakes;
use kymo_format::totals::chains::{Chain, FIRST_CHAIN, NO_CALLERS};
use kymo_trace::{NameId, Trace};

pub const ROOT: usize = 0;
/// As in a report. Each node costs a number for every thread.
const MOST_NODES: usize = 1 << 18;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Callee {
    Program,
    OtherCallers,
    Region(NameId),
}

pub struct Tree {
    namesakes: Vec<NameId>,
    /// Each with its parent, which comes before it.
    nodes: IndexSet<(usize, Callee), foldhash::fast::FixedState>,
}

impl Tree {
    pub fn new(trace: &Trace) -> Self {
        let namesakes = namesakes(trace.names.iter().map(|name| &name.text));
        Self { namesakes, nodes: [(ROOT, Callee::Program)].into_iter().collect() }
    }

    pub fn callee(&self, node: usize) -> Callee {
        self.nodes[node].1
    }

    /// The node for each of a thread's chains.
    pub fn nodes_of(&mut self, chains: &[Chain]) -> Vec<usize> {
        let mut nodes = Vec::with_capacity(chains.len());
        for chain in chains {
            let callee = Callee::Region(self.namesakes[chain.name as usize]);
            let parent = match chain.callers {
                NO_CALLERS => Some(ROOT),
                callers => callers.checked_sub(FIRST_CHAIN).and_then(|place| nodes.get(place as usize).copied()),
            };
            let has_room = self.nodes.len() < MOST_NODES;
            let parent = parent.filter(|&parent| has_room || self.nodes.contains(&(parent, callee)));
            let parent = parent.unwrap_or_else(|| self.nodes.insert_full((ROOT, Callee::OtherCallers)).0);
            nodes.push(self.nodes.insert_full((parent, callee)).0);
        }
        nodes
    }

    /// Each node with its depth, before its children.
    pub fn walk(&self) -> Vec<(usize, usize)> {
        let mut children = vec![Vec::new(); self.nodes.len()];
        self.nodes.iter().enumerate().skip(1).for_each(|(node, &(parent, _))| children[parent].push(node));
        let (mut walk, mut waiting) = (Vec::new(), vec![(ROOT, 0)]);
        while let Some((node, depth)) = waiting.pop() {
            walk.push((node, depth));
            waiting.extend(children[node].iter().rev().map(|&child| (child, depth + 1)));
        }
        walk
    }
}
