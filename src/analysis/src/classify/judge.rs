//! Finds the class of a stack. Each distinct text meets the patterns once, before any stack is looked at.

use foldhash::fast::FixedState;
use indexmap::IndexSet;
use kymo_trace::samples::{Frame, FrameId, Samples};
use rayon::prelude::*;

use super::map::{Kind, Map, Rule};

/// What a frame of the kernel may be called besides its module, which has many names.
const KERNEL_MODULE: &str = "[kernel]";

/// The patterns that each of a list of items matches, in their order.
struct Hits {
    distinct: Vec<Vec<usize>>,
    of_item: Vec<u32>,
}

impl Hits {
    /// An item is a text, and whether it has a second name. An empty text is unknown, and matches nothing.
    fn new<'a>(map: &Map, items: impl Iterator<Item = (&'a str, bool)>, alias: fn(&str) -> String) -> Self {
        let mut distinct = IndexSet::<_, FixedState>::default();
        let of_item = items.map(|item| distinct.insert_full(item).0 as u32).collect();
        let hits = |&(text, has_alias): &(&str, bool)| {
            let alias = has_alias.then(|| alias(text));
            let names = [text].into_iter().chain(alias.as_deref()).filter(|_| !text.is_empty());
            let mut hits: Vec<_> = names.flat_map(|name| map.patterns.matches(name.as_bytes())).collect();
            hits.sort_unstable();
            hits
        };
        Self { distinct: Vec::from_iter(distinct).par_iter().map(hits).collect(), of_item }
    }

    fn of(&self, item: u32) -> &[usize] {
        &self.distinct[self.of_item[item as usize] as usize]
    }
}

pub struct Judge<'a> {
    map: &'a Map,
    frames: &'a [Frame],
    stack_max: usize,
    functions: Hits,
    modules: Hits,
    commands: Hits,
}

pub struct Verdict {
    pub class: Option<usize>,
    /// The one that matched, or else the innermost with a name.
    pub frame: Option<FrameId>,
}

impl<'a> Judge<'a> {
    pub fn new(map: &'a Map, samples: &'a Samples, stack_max: usize) -> Self {
        let frames = &samples.frames;
        let functions = frames.iter().map(|frame| (frame.function.as_str(), frame.is_kernel));
        let modules = frames.iter().map(|frame| (frame.module.as_str(), frame.is_kernel));
        Self {
            map,
            frames,
            stack_max,
            functions: Hits::new(map, functions, |function| format!("k{function}")),
            modules: Hits::new(map, modules, |_| KERNEL_MODULE.into()),
            commands: Hits::new(map, samples.commands.iter().map(|command| (command.as_str(), false)), str::to_owned),
        }
    }

    /// The frames that have a name, of which equal neighbours count once.
    pub fn named<'s>(&'s self, stack: &'s [FrameId]) -> impl Iterator<Item = FrameId> + 's {
        let mut previous = None;
        stack.iter().copied().filter(move |&id| {
            let frame = &self.frames[id as usize];
            let identity = (self.functions.of_item[id as usize], self.modules.of_item[id as usize], frame.is_inlined);
            frame.is_named() && previous.replace(identity) != Some(identity)
        })
    }

    fn rules<'s>(&'s self, hits: &'s [usize], kind: Kind) -> impl Iterator<Item = &'s Rule> {
        hits.iter().filter_map(|&pattern| self.map.rules[pattern].as_ref()).filter(move |rule| rule.kind == kind)
    }

    pub fn judge(&self, command: u32, stack: &[FrameId]) -> Verdict {
        let is_in_stack = |pattern: usize| stack.iter().any(|&frame| self.functions.of(frame).contains(&pattern));
        for frame in self.named(stack).take(self.stack_max) {
            let mut rules = self.rules(self.functions.of(frame), Kind::Stack);
            if let Some(rule) = rules.find(|rule| rule.patterns.clone().skip(1).all(is_in_stack)) {
                return Verdict { class: Some(rule.class), frame: Some(frame) };
            }
        }
        let innermost = stack.first().into_iter().flat_map(|&frame| [self.functions.of(frame), self.modules.of(frame)]);
        let rule = innermost.flat_map(|hits| self.rules(hits, Kind::Innermost)).min_by_key(|rule| rule.patterns.start);
        let rule = rule.or_else(|| self.rules(self.commands.of(command), Kind::Command).next());
        Verdict { class: rule.map(|rule| rule.class), frame: self.named(stack).next() }
    }
}
