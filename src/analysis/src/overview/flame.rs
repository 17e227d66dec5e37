//! Call paths or sampled stacks as a tree, without its thinnest branches if it has too many.

use std::borrow::Cow;
use std::cmp::Reverse;

use foldhash::fast::FixedState;
use indexmap::{IndexMap, IndexSet};
use kymo_trace::Result;
use serde::Serialize;

use super::Budget;
use super::vocabulary::clipped;
use crate::call_paths::CallPath;
use crate::samples::Chosen;

const MOST_NODES: usize = 20_000;
const MOST_BYTES: usize = 1_000_000;
/// While the tree grows. A stack that finds no room ends at its last known caller.
const MOST_GROWING_NODES: usize = 1 << 20;
const ROOT: usize = usize::MAX;

#[derive(Serialize)]
pub struct Flame<'a> {
    pub total: u64,
    pub names: Vec<Cow<'a, str>>,
    /// Depth, name and weight with all callees. A node's callees follow it, the heaviest first.
    pub nodes: Vec<(usize, usize, u64)>,
    /// Whether some nodes are left out, and count only in their callers.
    pub is_pruned: bool,
}

#[derive(Default)]
struct Tree<'a> {
    /// Weights by caller and name. A caller comes before its callees.
    nodes: IndexMap<(usize, &'a str), u64, FixedState>,
    total: u64,
    is_pruned: bool,
}

impl<'a> Tree<'a> {
    /// The outermost comes first.
    fn add(&mut self, path: impl Iterator<Item = &'a str>, weight: u64) {
        self.total = self.total.saturating_add(weight);
        let mut caller = ROOT;
        for name in path {
            if self.nodes.len() == MOST_GROWING_NODES && !self.nodes.contains_key(&(caller, name)) {
                self.is_pruned = true;
                return;
            }
            let entry = self.nodes.entry((caller, name));
            caller = entry.index();
            let sum = entry.or_default();
            *sum = sum.saturating_add(weight);
        }
    }

    fn finish(self, budget: Budget) -> Flame<'a> {
        // The sort is stable, so every node that is kept has its caller kept.
        let mut order: Vec<_> = self.nodes.iter().enumerate().filter(|(_, (_, weight))| **weight > 0).collect();
        order.sort_by_key(|(_, (_, weight))| Reverse(**weight));
        let (mut names, mut bytes, mut kept) = (IndexSet::<_, FixedState>::default(), 0, 0);
        let mut callees = IndexMap::<_, Vec<_>, FixedState>::default();
        for &(index, (&(caller, text), &weight)) in order.iter().take(budget.of(MOST_NODES)) {
            if bytes >= budget.of(MOST_BYTES) {
                break;
            }
            let (name, is_new) = names.insert_full(text);
            (bytes, kept) = (bytes + if is_new { clipped(text).len() } else { 0 }, kept + 1);
            callees.entry(caller).or_default().push((index, name, weight));
        }
        let below = |caller, depth| callees.get(&caller).into_iter().flatten().rev().map(move |node| (depth, *node));
        let (mut waiting, mut nodes): (Vec<_>, _) = (below(ROOT, 0).collect(), Vec::new());
        while let Some((depth, (index, name, weight))) = waiting.pop() {
            nodes.push((depth, name, weight));
            waiting.extend(below(index, depth + 1));
        }
        let names = names.into_iter().map(clipped).collect();
        Flame { total: self.total, names, nodes, is_pruned: self.is_pruned || kept < order.len() }
    }
}

impl<'a> Flame<'a> {
    /// Weights are nanoseconds.
    pub fn of_regions(paths: &[CallPath<'a>], budget: Budget) -> Self {
        let mut tree = Tree::default();
        paths.iter().for_each(|path| tree.add(path.path.iter().copied(), path.costs.exclusive_ns));
        tree.finish(budget)
    }

    /// Weights are those of the samples.
    pub fn of_samples(Chosen { trace, index, .. }: Chosen<'a>, budget: Budget) -> Result<Self> {
        let (mut tree, samples) = (Tree::default(), &trace.samples);
        let name = |frame: &u32| match &samples.frames[*frame as usize] {
            frame if frame.is_named() || frame.module.is_empty() => frame.name(),
            frame => frame.module.rsplit('/').next().unwrap_or_default(),
        };
        trace.sum_samples(index, |command, stack, amount| {
            let command = samples.commands[command as usize].as_str();
            tree.add([command].into_iter().chain(stack.iter().rev().map(name)), amount.weight);
        })?;
        Ok(tree.finish(budget))
    }
}
