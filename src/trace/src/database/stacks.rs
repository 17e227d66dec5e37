//! Merges the stacks of a run's databases.

use std::collections::HashMap;

use foldhash::fast::FixedState;
use indexmap::IndexSet;
use kymo_format::samples::{self, NO_STACK};
use kymo_format::site::Site;

use super::definitions::Definitions;
use crate::Trace;
use crate::stacks::{StackId, Stacks};

/// More than a recorder keeps. Only a false trace has deeper ones, which would take for ever to read.
const DEEPEST: u16 = 2048;

/// The trace's id for each of one database's.
#[derive(Default)]
pub struct StackIds(HashMap<u32, StackId, FixedState>);

impl StackIds {
    /// One whose definition was damaged has no frames.
    pub fn get(&self, local: u32) -> StackId {
        self.0.get(&local).copied().unwrap_or(NO_STACK)
    }
}

#[derive(Default)]
pub struct Merger {
    modules: IndexSet<(String, String), FixedState>,
    /// Module and address.
    places: IndexSet<(usize, u64), FixedState>,
    nodes: IndexSet<(StackId, u32), FixedState>,
    depths: Vec<u16>,
}

impl Merger {
    pub fn add(&mut self, defined: samples::Stacks) -> StackIds {
        let unknown = self.modules.insert_full(Default::default()).0;
        let module = |(id, path, build_id)| (id, self.modules.insert_full((path, build_id)).0);
        let modules: HashMap<_, _> = defined.modules.into_iter().map(module).collect();
        let mut ids = StackIds::default();
        for (id, callers, module, address) in defined.stacks {
            let place = self.places.insert_full((modules.get(&module).copied().unwrap_or(unknown), address)).0;
            let depth_of = |stack: StackId| stack.checked_sub(1).map_or(0, |index| self.depths[index as usize]);
            let callers = Some(ids.get(callers)).filter(|&callers| depth_of(callers) < DEEPEST).unwrap_or(NO_STACK);
            let (depth, (index, is_new)) = (depth_of(callers) + 1, self.nodes.insert_full((callers, place as u32)));
            self.depths.extend(is_new.then_some(depth));
            ids.0.insert(id, index as StackId + 1);
        }
        ids
    }

    pub fn finish(self, trace: &mut Trace, definitions: &Definitions) {
        let site = |(module, address): (usize, u64)| {
            let (module, build_id) = self.modules[module].clone();
            Site { module, build_id, address }
        };
        let (symbols, remarks) = definitions.describe(self.places.into_iter().map(site).collect());
        trace.remarks.extend(remarks);
        let (stacks, frames) = Stacks::new(self.nodes.into_iter().collect(), symbols);
        (trace.samples.stacks, trace.samples.frames) = (stacks.into(), frames);
    }
}
