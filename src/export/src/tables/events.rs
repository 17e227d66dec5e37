//! The rows of regions, instants and counters.

use std::cell::RefCell;

use kymo_trace::arguments::Arguments;
use kymo_trace::crew::Spool;
use kymo_trace::paraver::{Layout, Place};
use kymo_trace::{Consumer, Event, Id, NameId, Phase, Result, Scope, Thread, Trace, What};

use super::arguments::ArgumentRows;
use super::schema::Cell::{self, Float, Int32, Letter};
use super::schema::{Store, TABLES, Table, large, small};

/// By table.
pub type Counts = [u64; TABLES.len()];

fn add_up(sums: &mut Counts, more: Counts) {
    sums.iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
}

/// For a member of a crew: how many rows of regions, instants and counters come before those of its share.
pub fn rows_before_share(trace: &Trace, layout: &Layout) -> Result<Counts> {
    struct Nowhere;
    impl Store for Nowhere {
        fn row<const N: usize>(&mut self, _: Table, _: [Cell<'_>; N]) -> Result<()> {
            Ok(())
        }
    }
    let (mut nowhere, mut before) = (Nowhere, Counts::default());
    if trace.crew.size() > 1 {
        let store = RefCell::new(&mut nowhere);
        let mut counter = Filler::<_, false>::new(trace, layout, &store);
        trace.read_share(&mut counter)?;
        let shares = trace.crew.exchange(counter.rows)?;
        shares.into_iter().take(trace.crew.rank()).for_each(|rows| add_up(&mut before, rows));
    }
    Ok(before)
}

/// Adds the rows of regions, instants and counters. Without `ALL` there are no arguments, and a `.prv` has only regions.
pub struct Filler<'a, 'b, S, const ALL: bool> {
    layout: &'a Layout,
    store: &'a RefCell<&'b mut S>,
    /// How many each of those tables has.
    rows: Counts,
    arguments: ArgumentRows,
    /// A helper's arguments. Their texts are numbered through the whole trace, which only the lead can do.
    deferred: Option<Spool>,
}

impl<'a, 'b, S: Store, const ALL: bool> Filler<'a, 'b, S, ALL> {
    pub fn new(trace: &Trace, layout: &'a Layout, store: &'a RefCell<&'b mut S>) -> Self {
        let deferred = trace.crew.is_helper().then(|| Spool::new(trace));
        Self { layout, store, rows: Counts::default(), arguments: ArgumentRows::default(), deferred }
    }

    /// The lead adds its helpers' arguments.
    pub fn join_crew(mut self, trace: &Trace) -> Result<()> {
        if let Some(spool) = &mut self.deferred {
            spool.send(&trace.crew)?;
            trace.crew.send(&self.rows);
        }
        for helper in trace.crew.helpers() {
            let store = &mut **self.store.borrow_mut();
            helper.for_each_value(|(task, table, row, arguments): (u32, Table, u64, Arguments)| {
                store.turn_to(task)?;
                self.arguments.add(store, table, self.rows[table as usize] + row, &arguments)
            })?;
            add_up(&mut self.rows, helper.receive()?);
        }
        Ok(())
    }

    #[inline(always)]
    fn add<const N: usize>(
        &mut self,
        (task, table): (u32, Table),
        cells: [Cell<'_>; N],
        arguments: [&Option<Arguments>; 2],
    ) -> Result<()> {
        let (store, rows) = (&mut **self.store.borrow_mut(), &mut self.rows[table as usize]);
        for arguments in arguments.into_iter().flatten() {
            match &mut self.deferred {
                Some(spool) => spool.push(&(task, table, *rows, arguments))?,
                None => self.arguments.add(store, table, *rows, arguments)?,
            }
        }
        *rows += 1;
        store.row(table, cells)
    }
}

impl<S: Store, const ALL: bool> Consumer for Filler<'_, '_, S, ALL> {
    /// The thread's place, and the start and arguments of each open region.
    type State = (Place, Vec<(u64, Option<Arguments>)>);
    const WANTS_ARGUMENTS: bool = ALL;
    const WANTS_MESSAGES: bool = false;

    fn enter(&mut self, thread: &Thread) -> Result<Self::State> {
        Ok((self.layout.places[thread.index], Vec::new()))
    }

    fn batch(&mut self, (place, open): &mut Self::State, events: &[Event]) -> Result<()> {
        let (task, thread) = (small(place.task), small(place.thread));
        let region = |name: NameId, depth: usize, start, end| {
            [task, thread, small(name), small(depth as u32), large(start), large(end)]
        };
        let instant = |name, time, phase: Phase, scope: Scope, id| {
            let (id, id_name) = match id {
                None => (0, -1),
                Some(Id::Number(number)) => (number, -1),
                Some(Id::Name(name)) => (0, name as i32),
            };
            let (phase, scope) = (Letter(phase.letter()), Letter(scope.letter()));
            [task, thread, small(name), large(time), phase, scope, large(id), Int32(id_name)]
        };
        for &Event { time, ref what, ref arguments } in events {
            let own = [arguments, &None];
            match *what {
                What::Begin(_) | What::Complete { .. } => open.push((time, arguments.clone())),
                What::End(name, _) => {
                    let (start, at_start) = open.pop().unwrap_or((time, None));
                    self.add(
                        (place.task, Table::Region),
                        region(name, open.len(), start, time),
                        [&at_start, arguments],
                    )?;
                }
                What::Repeated(calls) if ALL => {
                    if let Some((_, at_start @ None)) = open.last_mut() {
                        *at_start = Arguments::of([("calls", calls.into())].into_iter());
                    }
                }
                What::Overlap { name, duration, .. } => {
                    self.add((place.task, Table::Region), region(name, open.len(), time, time + duration), own)?;
                }
                What::Point { name, phase, scope, id } => {
                    self.add((place.task, Table::Instant), instant(name, time, phase, scope, id), own)?
                }
                What::StrayEnd(name) | What::OrphanEnd(name) => {
                    self.add((place.task, Table::Instant), instant(name, time, Phase::End, Scope::Thread, None), own)?;
                }
                What::Counter(name, value) => {
                    self.add(
                        (place.task, Table::Counter),
                        [task, thread, small(name), large(time), Float(value)],
                        own,
                    )?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}
