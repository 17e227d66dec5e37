//! The stacks that kymo's own samples and allocations refer to.

use std::iter::successors;

use foldhash::fast::FixedState;
use indexmap::IndexSet;
use kymo_format::samples::NO_STACK;
use kymo_format::site::Symbol;

use crate::samples::{Frame, FrameId};

/// From 1, or [`NO_STACK`].
pub type StackId = u32;

#[derive(Default)]
pub struct Stacks {
    /// The stack of its callers, which comes earlier, and its innermost place.
    nodes: Vec<(StackId, u32)>,
    places: Vec<Place>,
}

struct Place {
    symbol: Symbol,
    /// Inlining makes several, the innermost first.
    frames: Vec<FrameId>,
    is_kymos: bool,
}

impl Stacks {
    /// Also gives the frames that its ids refer to.
    pub(crate) fn new(nodes: Vec<(StackId, u32)>, symbols: Vec<Symbol>) -> (Self, Vec<Frame>) {
        let mut all = IndexSet::<Frame, FixedState>::default();
        let place = |symbol: Symbol| {
            let Symbol { site, function, file, line, inlined_into } = &symbol;
            let outer = inlined_into.iter().map(|(function, file, line)| (function, file, line));
            let frame = |(depth, (function, file, line)): (usize, (&String, &String, &u32))| Frame {
                function: function.clone(),
                module: site.module.clone(),
                location: (!file.is_empty()).then(|| (file.clone(), *line)),
                is_inlined: depth < inlined_into.len(),
                is_kernel: false,
            };
            let frames = [(function, file, line)].into_iter().chain(outer).enumerate().map(frame);
            let frames = frames.map(|frame| all.insert_full(frame).0 as FrameId).collect();
            let file = kymo_symbols::file_name(&site.module);
            Place { frames, is_kymos: file.starts_with("libkymo.so") || file.starts_with("libkymo-"), symbol }
        };
        let places = symbols.into_iter().map(place).collect();
        (Self { nodes, places }, all.into_iter().collect())
    }

    fn places(&self, stack: StackId) -> impl Iterator<Item = &Place> {
        let node = |stack: StackId| self.nodes.get(stack.checked_sub(1)? as usize);
        successors(node(stack), move |(callers, _)| node(*callers)).map(|(_, place)| &self.places[*place as usize])
    }

    /// The callers, and what is at the innermost place.
    pub fn parts(&self, stack: StackId) -> Option<(StackId, &Symbol)> {
        let &(callers, place) = (stack != NO_STACK).then(|| &self.nodes[stack as usize - 1])?;
        Some((callers, &self.places[place as usize].symbol))
    }

    /// Without those of kymo's wrappers, the innermost first.
    pub fn program_frames(&self, stack: StackId) -> impl Iterator<Item = FrameId> {
        self.places(stack).filter(|place| !place.is_kymos).flat_map(|place| place.frames.iter().copied())
    }

    /// The same, unless a sample fell in kymo's own code, whose cost is then to be seen.
    pub(crate) fn sampled_frames(&self, stack: StackId) -> impl Iterator<Item = FrameId> {
        let own =
            self.places(stack).take(1).filter(|place| place.is_kymos).flat_map(|place| place.frames.iter().copied());
        own.chain(self.program_frames(stack))
    }
}
