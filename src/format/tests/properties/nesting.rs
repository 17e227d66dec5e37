//! The nesting rule and the totals, against a model that works tick by tick.

use std::collections::BTreeMap;

use kymo_format::nesting::{Ending, MAX_DEPTH, Nesting};
use kymo_format::totals::{Sums, Timer};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::support::seeded;

#[derive(Clone, Copy, Debug)]
enum Action {
    Begin(u32),
    End(u32),
    Lost { ends: u64, begins: u64 },
    Tick,
}

#[derive(Debug, Default, PartialEq)]
struct Outcome {
    /// Name, start and end, in the order of closing.
    regions: Vec<(u32, u64, u64)>,
    sums: BTreeMap<u32, Sums>,
    stray_ends: u64,
}

/// One stack, in which a region whose begin was lost is `None`.
fn by_model(actions: &[Action]) -> Outcome {
    let (mut outcome, mut stack, mut now) = (Outcome::default(), Vec::<Option<(u32, u64)>>::new(), 0);
    let closed_at = |now| move |(name, start)| (name, start, now);
    for &action in actions {
        match action {
            Action::Begin(name) => {
                stack.push(Some((name, now)));
                outcome.sums.entry(name).or_default().calls += 1;
            }
            Action::End(name) => {
                let is_named = |entry: &Option<(u32, u64)>| entry.is_some_and(|(open, _)| open == name);
                if stack.last() == Some(&None) || stack.iter().any(is_named) {
                    let target = stack.iter().rposition(|entry| entry.is_none() || is_named(entry)).unwrap();
                    outcome.regions.extend(stack.drain(target..).rev().flatten().map(closed_at(now)));
                } else {
                    outcome.stray_ends += 1;
                }
            }
            Action::Lost { ends, begins } => {
                outcome.regions.extend((0..ends).filter_map(|_| stack.pop().flatten()).map(closed_at(now)));
                stack.extend((0..begins).map(|_| None));
            }
            Action::Tick => {
                now += 1;
                let open: Vec<u32> = stack.iter().flatten().map(|&(name, _)| name).collect();
                for (name, sums) in &mut outcome.sums {
                    sums.inclusive += u64::from(open.contains(name));
                    sums.exclusive += u64::from(open.last() == Some(name));
                }
            }
        }
    }
    outcome.regions.extend(stack.into_iter().rev().flatten().map(closed_at(now)));
    outcome
}

impl Outcome {
    fn close_innermost(&mut self, nesting: &mut Nesting<Timer>, now: u64) {
        let start = nesting.innermost_mut().unwrap().start;
        let (name, sums) = nesting.stop(now).unwrap();
        self.regions.push((name, start, now));
        self.sums.entry(name).or_default().add(sums);
    }
}

fn by_rule(nesting: &mut Nesting<Timer>, actions: &[Action]) -> Outcome {
    let (mut outcome, mut now) = (Outcome::default(), 0);
    for &action in actions {
        match action {
            Action::Begin(name) => nesting.begin(name, Timer::at(now)),
            Action::End(name) => loop {
                match nesting.judge_end(name) {
                    Ending::Outer => outcome.close_innermost(nesting, now),
                    Ending::Innermost => break outcome.close_innermost(nesting, now),
                    Ending::Unseen => break,
                    Ending::Stray => break outcome.stray_ends += 1,
                }
            },
            Action::Lost { ends, begins } => {
                for _ in 0..ends {
                    if nesting.judge_lost_end() {
                        outcome.close_innermost(nesting, now);
                    }
                }
                nesting.begin_unseen(begins);
            }
            Action::Tick => now += 1,
        }
    }
    while !nesting.open().is_empty() {
        outcome.close_innermost(nesting, now);
    }
    outcome
}

fn actions() -> impl Strategy<Value = Vec<Action>> {
    let action = prop_oneof![
        5 => (0..4u32).prop_map(Action::Begin),
        4 => (0..5u32).prop_map(Action::End),
        1 => (0..3u64, 0..3u64).prop_map(|(ends, begins)| Action::Lost { ends, begins }),
        5 => Just(Action::Tick),
    ];
    vec(action, 0..60)
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn regions_and_sums_match_the_model(actions in actions()) {
        prop_assert_eq!(by_rule(&mut Nesting::default(), &actions), by_model(&actions));
    }

    #[test]
    fn clearing_forgets_open_and_unseen_regions(actions in actions()) {
        let mut nesting = Nesting::default();
        nesting.begin_unseen(2);
        nesting.begin(1, Timer::at(0));
        nesting.begin_unseen(1);
        nesting.clear();
        prop_assert_eq!(by_rule(&mut nesting, &actions), by_model(&actions));
    }
}

#[test]
fn it_is_full_at_the_greatest_depth_and_not_before() {
    let mut nesting = Nesting::default();
    (1..MAX_DEPTH).for_each(|_| nesting.begin(1, ()));
    assert!(!nesting.is_full());
    nesting.begin(1, ());
    assert!(nesting.is_full());
}
