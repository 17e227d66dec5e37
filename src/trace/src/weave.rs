//! Puts regions that were recorded whole, and so in any order, among the other events of their thread.
//!
//! One that nests with the rest becomes a region like any other. One that does not becomes an overlap. Which it is
//! may only show long after it starts, so the thread is woven twice: the first time only to find the overlaps,
//! and the regions that hold a begin of their own first moment.

use std::cmp::Reverse;
use std::collections::binary_heap::{BinaryHeap, PeekMut};

use crate::arguments::{Arguments, Loader};
use crate::loose::Loose;
use crate::sort::{Sorted, Sorter, Walk};
use crate::{Closing, Event, NameId, Result, What};

const BATCH: usize = 256;

pub type Take<'a> = dyn FnMut(&[Event]) -> Result<()> + 'a;

/// `read` gives the thread's other events each time that it is called, and is told which time is the last.
pub fn weave(
    loose: &Loose,
    loader: Loader<'_>,
    new_sorter: impl Fn() -> Sorter<2, 2>,
    mut read: impl FnMut(&mut Take<'_>, bool) -> Result<()>,
    take: &mut Take<'_>,
) -> Result<()> {
    let mut pass = |verdicts: &Sorted<2, 2>, take: &mut Take<'_>, is_last: bool| {
        let mut weaver = Weaver {
            loose,
            loader: if is_last { loader } else { Loader(None) },
            wholes: loose.wholes.walk(),
            next_number: 0,
            begins: 0,
            known: verdicts.walk(),
            found: new_sorter(),
            open: Vec::new(),
            lanes: Lanes::default(),
            out: Vec::new(),
            take,
        };
        read(&mut |events| events.iter().try_for_each(|event| weaver.push(event)), is_last)?;
        weaver.advance(u64::MAX)?;
        (weaver.take)(&weaver.out)?;
        Ok(Sorted::from_iter([weaver.found]))
    };
    let verdicts = pass(&Sorted::default(), &mut |_| Ok(()), false)?;
    pass(&verdicts, take, true).map(drop)
}

#[derive(Clone, Copy)]
struct Whole {
    /// Its place among the thread's whole regions.
    number: u64,
    name: NameId,
    start: u64,
    end: u64,
}

#[derive(Clone, Copy)]
enum Open {
    Whole(Whole),
    /// A region with a begin and an end: which begin, from 1, and when.
    Begun(u64, u64),
}

/// A verdict is a whole region's number and the begin that it must come before, or this. Its least one holds.
const OVERLAPS: u64 = 0;

struct Weaver<'a, 'b> {
    loose: &'a Loose,
    loader: Loader<'a>,
    wholes: Walk<'a, 5, 3>,
    next_number: u64,
    begins: u64,
    known: Walk<'a, 2, 2>,
    found: Sorter<2, 2>,
    open: Vec<Open>,
    lanes: Lanes,
    out: Vec<Event>,
    take: &'a mut Take<'b>,
}

impl Weaver<'_, '_> {
    fn push(&mut self, event: &Event) -> Result<()> {
        self.advance(event.time)?;
        match event.what {
            What::Begin(_) => {
                self.begins += 1;
                while self.next_start() == event.time && self.verdict().is_some_and(|before| before <= self.begins) {
                    self.start_next()?;
                }
                self.open.push(Open::Begun(self.begins, event.time));
            }
            What::End(..) => self.end_begun(event.time)?,
            _ => {}
        }
        self.emit(event.time, event.what, event.arguments.clone())
    }

    /// Takes the innermost region off the stack, if it is a whole one that passes `test`.
    fn pop_whole(&mut self, test: impl FnOnce(&Whole) -> bool) -> Option<Whole> {
        match self.open.pop_if(|open| matches!(open, Open::Whole(whole) if test(whole))) {
            Some(Open::Whole(whole)) => Some(whole),
            _ => None,
        }
    }

    fn outlasts_innermost(&self, whole: Whole) -> bool {
        matches!(self.open.last(), Some(Open::Whole(outer)) if outer.end < whole.end)
    }

    fn end_begun(&mut self, time: u64) -> Result<()> {
        let outlasting: Vec<Whole> = std::iter::from_fn(|| self.pop_whole(|_| true)).collect();
        let Some(Open::Begun(begin, began)) = self.open.pop() else { return Ok(()) };
        while let Some(ended_inside) = self.pop_whole(|whole| whole.end < time) {
            self.found.push([ended_inside.number, OVERLAPS])?;
        }
        for whole in outlasting.into_iter().rev() {
            let holds_it = whole.start == began && !self.outlasts_innermost(whole);
            self.open.extend(holds_it.then_some(Open::Whole(whole)));
            self.found.push([whole.number, if holds_it { begin } else { OVERLAPS }])?;
        }
        Ok(())
    }

    fn next_start(&self) -> u64 {
        self.wholes.peek().map_or(u64::MAX, |row| self.loose.time(row[1]))
    }

    /// What the first pass found out about the next whole region.
    fn verdict(&self) -> Option<u64> {
        self.known.peek().filter(|[number, _]| *number == self.next_number).map(|[_, verdict]| *verdict)
    }

    /// Opens and closes whole regions up to `time`.
    fn advance(&mut self, time: u64) -> Result<()> {
        loop {
            let next_start = self.next_start();
            if let Some(whole) = self.pop_whole(|whole| whole.end <= time.min(next_start)) {
                self.emit(whole.end, What::End(whole.name, Closing::Complete), None)?;
            } else if next_start < time {
                self.start_next()?;
            } else {
                return Ok(());
            }
        }
    }

    fn start_next(&mut self) -> Result<()> {
        let (number, start, verdict) = (self.next_number, self.next_start(), self.verdict());
        let Some([_, _, end, name, ticket]) = self.wholes.take()? else { return Ok(()) };
        self.next_number += 1;
        while self.known.take_if(|row| row[0] == number)?.is_some() {}
        let (name, end, arguments) = (name as NameId, self.loose.time(!end), self.loader.load(ticket)?);
        let (whole, duration) = (Whole { number, name, start, end }, end - start);
        if verdict == Some(OVERLAPS) || self.outlasts_innermost(whole) {
            self.found.push([number, OVERLAPS])?;
            let lane = self.lanes.occupy(start, end);
            return self.emit(start, What::Overlap { name, duration, lane }, arguments);
        }
        self.open.push(Open::Whole(whole));
        self.emit(start, What::Complete { name, duration }, arguments)
    }

    fn emit(&mut self, time: u64, what: What, arguments: Option<Arguments>) -> Result<()> {
        self.out.push(Event { time, what, arguments });
        if self.out.len() >= BATCH {
            (self.take)(&self.out)?;
            self.out.clear();
        }
        Ok(())
    }
}

/// Each lane with the time from which it is free.
#[derive(Default)]
struct Lanes(BinaryHeap<Reverse<(u64, u32)>>);

impl Lanes {
    fn occupy(&mut self, start: u64, end: u64) -> u32 {
        let count = self.0.len() as u32;
        let free = self.0.peek_mut().filter(|lane| lane.0.0 <= start).map(PeekMut::pop);
        let lane = free.map_or(count, |Reverse((_, lane))| lane);
        self.0.push(Reverse((end, lane)));
        lane
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;
    use std::sync::Arc;

    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::Phase;
    use crate::loose::{Gatherer, LooseEvent};

    /// Whole regions are named from 1, in the order given.
    fn woven(events: &[Event], wholes: &[(u64, u64)]) -> Vec<Event> {
        let mut gatherer = Gatherer::new(&Arc::default());
        for (name, &(start, duration)) in (1..).zip(wholes) {
            gatherer.add(0, LooseEvent { duration, ..LooseEvent::new(start, name, Phase::Complete) }, &[]).unwrap();
        }
        let mut out = Vec::new();
        let mut take = |events: &[Event]| {
            out.extend_from_slice(events);
            Ok(())
        };
        let new_sorter = || Sorter::with_runs_of(Arc::default(), 1000);
        weave(&gatherer.finish(1, 0).unwrap()[0], Loader(None), new_sorter, |take, _| take(events), &mut take).unwrap();
        out
    }

    fn region(start: u64, end: u64) -> [Event; 2] {
        [(start, What::Begin(0)), (end, What::End(0, Closing::Recorded))].map(|(time, what)| Event {
            time,
            what,
            arguments: None,
        })
    }

    #[test]
    fn only_what_crosses_a_region_overlaps() {
        let out = woven(&region(10, 20), &[(12, 3), (5, 20), (7, 6), (18, 4), (10, 11)]);
        let overlaps = out.iter().filter_map(|event| match event.what {
            What::Overlap { name, lane, .. } => Some((name, lane)),
            _ => None,
        });
        assert_eq!(overlaps.collect::<Vec<_>>(), [(3, 0), (4, 0)]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), cases: 4000, failure_persistence: None, ..Default::default() })]

        #[test]
        fn the_result_is_ordered_nested_and_whole(
            steps in vec((0..6u64, any::<bool>()), 0..20),
            wholes in vec((0..60u64, 0..30u64), 0..12),
        ) {
            let (mut events, mut time, mut depth) = (Vec::new(), 0, 0);
            for (step, begins) in steps {
                time += step;
                let begins = begins || depth == 0;
                depth += if begins { 1 } else { -1 };
                events.push(region(time, time)[usize::from(!begins)].clone());
            }
            events.extend((0..depth).map(|_| region(time, time)[1].clone()));
            let out = woven(&events, &wholes);
            prop_assert!(out.is_sorted_by_key(|event| event.time));
            let (mut open, mut found, mut lanes, mut kept) = (Vec::new(), Vec::new(), HashMap::new(), Vec::new());
            let mut spans = Vec::new();
            for event in out {
                match event.what {
                    What::Begin(name) | What::Complete { name, .. } => open.push((name, event.time)),
                    What::End(name, _) => {
                        let (opened, start) = open.pop().unwrap();
                        prop_assert_eq!(opened, name);
                        spans.push((start, event.time));
                        found.extend((name > 0).then_some((name, (start, event.time - start))));
                    }
                    What::Overlap { name, duration, lane } => {
                        prop_assert!(lanes.insert(lane, event.time + duration).unwrap_or(0) <= event.time);
                        found.push((name, (event.time, duration)));
                    }
                    _ => unreachable!(),
                }
                kept.extend(matches!(event.what, What::Begin(0) | What::End(0, _)).then_some(event));
            }
            found.sort_unstable();
            prop_assert!(open.is_empty());
            spans.extend(wholes.iter().map(|&(start, length)| (start, start + length)));
            let any_cross = spans.iter().any(|a| spans.iter().any(|b| a.0 < b.0 && b.0 < a.1 && a.1 < b.1));
            prop_assert!(any_cross || lanes.is_empty());
            prop_assert_eq!(kept, events);
            prop_assert_eq!(found, (1..).zip(wholes).collect::<Vec<_>>());
        }
    }
}
