//! Calls and time by chain of regions. A flat profile is the same, with chains of one.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Timer;
use crate::nesting::Nesting;

/// The callers of a chain's first region.
pub const NO_CALLERS: u32 = 0;
/// The callers of a region whose chain there was no room for.
pub const UNKNOWN_CALLERS: u32 = 1;
/// The id of the first chain in a list.
pub const FIRST_CHAIN: u32 = 2;
/// How many chains a thread keeps apart. A recursion with branches can have as many as it has calls.
pub const MOST_CHAINS: usize = 1 << 16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Figures {
    pub calls: u64,
    /// The calls of the regions directly inside.
    pub subcalls: u64,
    /// Without the calls inside another of the same chain.
    pub inclusive: u64,
    pub exclusive: u64,
    /// Inclusive time without the calls inside another of the same name, which is what a flat profile adds up.
    pub outermost: u64,
    /// Those of `calls` that have no events of their own, such as polls that found nothing.
    pub folded: u64,
    /// To and from windows and files.
    pub bytes_out: u64,
    pub bytes_in: u64,
}

#[inline(always)]
pub(super) fn grow(sum: &mut u64, more: u64) {
    *sum = sum.saturating_add(more);
}

impl Figures {
    pub fn add(&mut self, other: &Self) {
        grow(&mut self.calls, other.calls);
        grow(&mut self.subcalls, other.subcalls);
        grow(&mut self.inclusive, other.inclusive);
        grow(&mut self.exclusive, other.exclusive);
        grow(&mut self.outermost, other.outermost);
        grow(&mut self.folded, other.folded);
        grow(&mut self.bytes_out, other.bytes_out);
        grow(&mut self.bytes_in, other.bytes_in);
    }

    /// What this chain adds to its last region's line in a flat profile.
    pub fn flat(&self) -> Self {
        Self { inclusive: self.outermost, ..*self }
    }

    /// A chain may exist only as the start of longer ones.
    pub fn is_empty(&self) -> bool {
        self.calls == 0 && self.inclusive == 0 && self.exclusive == 0
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Row", into = "Row")]
pub struct Chain {
    /// The id of the chain without its last region, which comes earlier in the list.
    pub callers: u32,
    pub name: u32,
    pub figures: Figures,
}

type Row = (u32, u32, u64, u64, u64, u64, u64, u64, u64, u64);

impl From<Row> for Chain {
    fn from((callers, name, calls, subcalls, inclusive, exclusive, outermost, folded, out, into): Row) -> Self {
        let figures = Figures { calls, subcalls, inclusive, exclusive, outermost, folded, ..Figures::default() };
        Self { callers, name, figures: Figures { bytes_out: out, bytes_in: into, ..figures } }
    }
}

impl From<Chain> for Row {
    fn from(Chain { callers, name, figures }: Chain) -> Self {
        let Figures { calls, subcalls, inclusive, exclusive, outermost, folded, bytes_out, bytes_in } = figures;
        (callers, name, calls, subcalls, inclusive, exclusive, outermost, folded, bytes_out, bytes_in)
    }
}

/// The open regions of one thread.
#[derive(Clone, Default)]
pub struct Stack {
    pub nesting: Nesting<Timer>,
    /// The chain of the innermost region, and those of the regions around it.
    current: u32,
    outer: Vec<u32>,
}

#[derive(Clone, Copy, Default)]
struct Node {
    chain: Chain,
    length: u32,
    /// How often it is open. Chains that are cut short can be inside themselves.
    open: u32,
}

/// Of a chain longer than the longest, the innermost regions are kept, as in TAU.
#[derive(Clone)]
pub struct Chains {
    longest: u32,
    most: usize,
    /// By id.
    nodes: Vec<Node>,
    /// The chain that a name begins inside another chain.
    steps: FxHashMap<(u32, u32), u32>,
    /// By name, the step that it took last. Most names have one caller, so this spares the hashing.
    recent: Vec<(u32, u32)>,
}

const NO_STEP: (u32, u32) = (u32::MAX, 0);

impl Chains {
    /// Past `most` chains, regions are summed under [`UNKNOWN_CALLERS`].
    pub fn new(longest: u32, most: usize) -> Self {
        let nodes = vec![Node::default(); FIRST_CHAIN as usize];
        Self { longest: longest.max(1), most, nodes, steps: FxHashMap::default(), recent: Vec::new() }
    }

    /// The chains, in the order of their ids.
    pub fn list(&self) -> Vec<Chain> {
        self.nodes[FIRST_CHAIN as usize..].iter().map(|node| node.chain).collect()
    }

    /// Forgets everything, and keeps the memory for another thread.
    pub fn clear(&mut self) {
        for node in self.nodes.drain(FIRST_CHAIN as usize..) {
            self.recent.get_mut(node.chain.name as usize).into_iter().for_each(|step| *step = NO_STEP);
        }
        self.steps.clear();
    }

    /// Adds a list of chains, whose names become `rename` of them.
    pub fn absorb(&mut self, list: &[Chain], rename: impl Fn(u32) -> u32) {
        let mut ids = vec![NO_CALLERS, UNKNOWN_CALLERS];
        for chain in list {
            let id = self.step(ids.get(chain.callers as usize).copied().unwrap_or(UNKNOWN_CALLERS), rename(chain.name));
            self.figures(id).add(&chain.figures);
            ids.push(id);
        }
    }

    #[inline(always)]
    fn figures(&mut self, id: u32) -> &mut Figures {
        &mut self.nodes[id as usize].chain.figures
    }

    fn step(&mut self, from: u32, name: u32) -> u32 {
        if let Some(&id) = self.steps.get(&(from, name)) {
            return id;
        }
        let length = self.nodes[from as usize].length + 1;
        let id = match from {
            FIRST_CHAIN.. if self.longest == 1 => return self.step(NO_CALLERS, name),
            FIRST_CHAIN.. if self.steps.len() >= self.most => return self.step(UNKNOWN_CALLERS, name),
            _ if length > self.longest => {
                let callers = |&id: &u32| Some(self.nodes[id as usize].chain.callers);
                let inner = std::iter::successors(Some(from), callers).take(self.longest as usize - 1);
                let names: Vec<u32> = inner.map(|id| self.nodes[id as usize].chain.name).collect();
                names.into_iter().rev().chain([name]).fold(NO_CALLERS, |from, name| self.step(from, name))
            }
            _ => {
                self.nodes.push(Node { chain: Chain { callers: from, name, ..Chain::default() }, length, open: 0 });
                self.nodes.len() as u32 - 1
            }
        };
        self.steps.insert((from, name), id);
        id
    }

    #[inline(always)]
    fn quick_step(&mut self, from: u32, name: u32) -> u32 {
        let from = if self.longest == 1 { NO_CALLERS } else { from };
        match self.recent.get(name as usize) {
            Some(&(known, id)) if known == from => id,
            _ => self.remember_step(from, name),
        }
    }

    #[inline(never)]
    fn remember_step(&mut self, from: u32, name: u32) -> u32 {
        let id = self.step(from, name);
        self.recent.resize(self.recent.len().max(name as usize + 1), NO_STEP);
        self.recent[name as usize] = (from, id);
        id
    }

    /// Opens a region whose call has been counted before.
    #[inline(always)]
    pub(super) fn reopen(&mut self, stack: &mut Stack, name: u32, timer: Timer) {
        let id = self.quick_step(stack.current, name);
        self.nodes[id as usize].open += 1;
        stack.outer.push(std::mem::replace(&mut stack.current, id));
        stack.nesting.begin(name, timer);
    }

    #[inline(always)]
    pub fn begin(&mut self, stack: &mut Stack, name: u32, time: u64) {
        grow(&mut self.figures(stack.current).subcalls, 1);
        self.reopen(stack, name, Timer::at(time));
        grow(&mut self.figures(stack.current).calls, 1);
    }

    /// Closes the innermost region, and gives its name.
    ///
    /// One that was recorded whole, inside another of its name, may be no recursion but a task that ran at that time.
    #[inline(always)]
    pub fn end(&mut self, stack: &mut Stack, time: u64, is_whole: bool) -> Option<u32> {
        let duration = time.saturating_sub(stack.nesting.innermost_mut()?.start);
        let (name, sums) = stack.nesting.stop(time)?;
        let id = std::mem::replace(&mut stack.current, stack.outer.pop()?);
        let Node { chain: Chain { figures, .. }, open, .. } = &mut self.nodes[id as usize];
        *open -= 1;
        let outermost = if is_whole { duration } else { sums.inclusive };
        grow(&mut figures.inclusive, if *open == 0 { duration } else { outermost });
        grow(&mut figures.exclusive, sums.exclusive);
        grow(&mut figures.outermost, outermost);
        Some(name)
    }

    /// Adds a finished call inside the innermost region of `stack`, without taking its time from that.
    pub fn add_call(&mut self, stack: &Stack, name: u32, inclusive: u64, exclusive: u64) {
        grow(&mut self.figures(stack.current).subcalls, 1);
        let id = self.quick_step(stack.current, name);
        self.figures(id).add(&Figures { calls: 1, inclusive, exclusive, outermost: inclusive, ..Figures::default() });
    }

    /// The innermost region stands for this many calls.
    pub fn repeat(&mut self, stack: &Stack, calls: u64) {
        let more = calls.saturating_sub(1);
        if let Some(&outer) = stack.outer.last() {
            grow(&mut self.figures(outer).subcalls, more);
            self.figures(stack.current).add(&Figures { calls: more, folded: more, ..Figures::default() });
        }
    }

    pub fn moved(&mut self, stack: &Stack, bytes_out: u64, bytes_in: u64) {
        self.figures(stack.current).add(&Figures { bytes_out, bytes_in, ..Figures::default() });
    }
}
