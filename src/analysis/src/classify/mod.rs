//! Sums the weight of samples into classes that regular expressions choose, as the tool perf-class does.

mod judge;
pub mod map;
mod pattern;

use std::cmp::Reverse;

use foldhash::HashMap;
use kymo_trace::Result;
use kymo_trace::samples::Amount;
use serde::Serialize;

use self::judge::{Judge, Verdict};
use self::map::Map;
use crate::samples::Chosen;

#[derive(Clone, Copy)]
pub struct Options {
    /// How many of the innermost frames are tried.
    pub stack_max: usize,
    /// Whether unmatched samples have rows, and so count towards 100%.
    pub with_unmatched: bool,
    /// Only rows above this percentage are kept.
    pub min_percent: f64,
    /// Whether to list the distinct stacks that were matched, and those that were not. That takes memory for each.
    pub list_matched: bool,
    pub list_unmatched: bool,
}

#[derive(Serialize)]
pub struct Classification<'a> {
    pub event: &'a str,
    #[serde(flatten)]
    pub total: Amount,
    pub matched_samples: u64,
    pub matched_weight: u64,
    /// Heaviest first, as all the lists are.
    pub classes: Vec<Row<'a>>,
    /// By the innermost function that has a name, or else by the command.
    pub unmatched: Vec<Row<'a>>,
    /// Of those that share an unmatched name, only the heaviest.
    #[serde(skip)]
    pub stacks: Vec<(Stack<'a>, u64)>,
}

#[derive(Serialize)]
pub struct Row<'a> {
    pub name: &'a str,
    #[serde(flatten)]
    pub amount: Amount,
    pub percent: f64,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Stack<'a> {
    /// The function that matched, or else what an unmatched sample is listed under.
    pub symbol: &'a str,
    pub class: Option<&'a str>,
    pub command: &'a str,
    /// The innermost first.
    pub functions: Vec<&'a str>,
}

pub fn percent(part: u64, whole: u64) -> f64 {
    (u128::from(part) * 100) as f64 / whole.max(1) as f64
}

fn rows<'a>(amounts: impl Iterator<Item = (&'a str, Amount)>, whole: u64, min_percent: f64) -> Vec<Row<'a>> {
    let rows = amounts.map(|(name, amount)| Row { name, amount, percent: percent(amount.weight, whole) });
    let mut rows: Vec<_> = rows.filter(|row| row.amount.samples > 0 && row.percent > min_percent).collect();
    rows.sort_by_key(|row| (Reverse(row.amount.weight), row.name));
    rows
}

impl<'a> Classification<'a> {
    pub fn of(Chosen { trace, index, event }: Chosen<'a>, map: &'a Map, options: Options) -> Result<Self> {
        let (samples, judge) = (&trace.samples, Judge::new(map, &trace.samples, options.stack_max));
        let function = |frame: u32| samples.frames[frame as usize].name();
        let (mut classes, mut matched) = (vec![Amount::default(); map.classes.len()], Amount::default());
        let (mut unmatched, mut stacks) = (HashMap::<_, Amount>::default(), HashMap::<_, u64>::default());
        trace.sum_samples(index, |command, stack, amount| {
            let Verdict { class, frame } = judge.judge(command, stack);
            let command = samples.commands[command as usize].as_str();
            let symbol = frame.map_or(command, function);
            match class {
                Some(class) => {
                    classes[class] += amount;
                    matched += amount;
                }
                None if options.with_unmatched => *unmatched.entry(symbol).or_default() += amount,
                None => {}
            }
            if class.map_or(options.list_unmatched, |_| options.list_matched) {
                let (class, functions) = (class.map(|class| map.classes[class].as_str()), judge.named(stack));
                let stack = Stack { symbol, class, command, functions: functions.map(function).collect() };
                *stacks.entry(stack).or_default() += amount.weight;
            }
        })?;

        let mut stacks = Vec::from_iter(stacks);
        stacks.sort_by(|one, other| (other.1, &one.0).cmp(&(one.1, &other.0)));
        let (mut listed, total) = (foldhash::HashSet::default(), event.total);
        stacks.retain(|(stack, weight)| {
            stack.class.is_some() || listed.insert(stack.symbol) && percent(*weight, total.weight) > options.min_percent
        });
        let whole = if options.with_unmatched { total.weight } else { matched.weight };
        Ok(Self {
            event: &event.name,
            total,
            matched_samples: matched.samples,
            matched_weight: matched.weight,
            classes: rows(map.classes.iter().map(String::as_str).zip(classes), whole, options.min_percent),
            unmatched: rows(unmatched.into_iter(), whole, options.min_percent),
            stacks,
        })
    }
}
