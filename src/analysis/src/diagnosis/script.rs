//! All that the replay needs of a thread: its calls, and between two of them its time by region.

use std::ops::Range;

use kymo_trace::crew::{Parcel, Portable};
use kymo_trace::tape::{Player, Tape};
use kymo_trace::{NameId, Result, Trace};
use serde::{Deserialize, Serialize};

/// A call is whatever a thread may wait in, or be waited for at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Class {
    #[default]
    Plain,
    /// `MPI_Wait` and its kin, which may finish any operation.
    Wait,
    /// Tests and probes, which wait for a message that another call may take.
    Poll,
    /// The start and the end of MPI.
    Edge,
    /// A worker of OpenMP between two parallel regions.
    Idle,
}

const CLASSES: [Class; 5] = [Class::Plain, Class::Wait, Class::Poll, Class::Edge, Class::Idle];
/// In place of a class.
const WORK: u64 = 7;

#[derive(Clone, Copy, Debug, Default)]
pub struct Call {
    pub name: NameId,
    pub class: Class,
    pub entry: u64,
    pub exit: u64,
}

/// What every member of a crew knows of a script.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Outline {
    pub start: u64,
    /// Where its last call ends.
    pub end: u64,
    pub is_worker: bool,
    /// The time in all calls, and in those that start and end MPI.
    pub call_time: u64,
    pub edge_time: u64,
}

pub struct Script {
    pub outline: Outline,
    /// The time at which each block of the tape ends, which is with a call.
    breaks: Vec<u64>,
    tape: Tape,
}

impl Script {
    pub fn new(trace: &Trace, start: u64) -> Self {
        Self {
            outline: Outline { start, end: start, ..Outline::default() },
            breaks: Vec::new(),
            tape: Tape::new(trace),
        }
    }

    #[inline(always)]
    pub fn add_work(&mut self, region: NameId, time: u64) {
        self.tape.push([u64::from(region) << 3 | WORK, time]);
    }

    /// The work since the last call must have been added.
    #[inline(always)]
    pub fn add_call(&mut self, Call { name, class, entry, exit }: Call) -> Result<()> {
        self.outline.end = exit;
        self.outline.call_time += exit - entry;
        self.outline.edge_time += if class == Class::Edge { exit - entry } else { 0 };
        self.tape.push([u64::from(name) << 3 | class as u64, exit - entry]);
        if self.tape.may_break()? {
            self.breaks.push(exit);
        }
        Ok(())
    }

    /// Enough for a replay of these times: the first call that ends no earlier than each, and what comes before it.
    pub fn around(&self, times: &Range<u64>) -> Self {
        let [first, last] = [times.start, times.end].map(|time| self.breaks.partition_point(|&end| end < time));
        let start = first.checked_sub(1).map_or(self.outline.start, |block| self.breaks[block]);
        let breaks = self.breaks[first..self.breaks.len().min(last + 1)].into();
        Self { outline: Outline { start, ..self.outline }, breaks, tape: self.tape.part(first..=last) }
    }

    pub fn read(&self) -> Reader<'_> {
        Reader { player: self.tape.play(), time: self.outline.start, work: Vec::new() }
    }
}

/// Those of consecutive threads.
pub struct Scripts<'a> {
    trace: &'a Trace,
    pub list: Vec<Script>,
}

impl<'a> Scripts<'a> {
    pub fn new(trace: &'a Trace, list: impl IntoIterator<Item = Script>) -> Self {
        Self { trace, list: list.into_iter().collect() }
    }

    pub fn around(&self, times: &Range<u64>) -> Self {
        Self::new(self.trace, self.list.iter().map(|script| script.around(times)))
    }
}

impl Portable for Scripts<'_> {
    fn pack(self, parcel: &mut Parcel<'_>) {
        parcel.put(&Vec::from_iter(self.list.iter().map(|script| (&script.outline, &script.breaks))));
        self.list.into_iter().for_each(|script| script.tape.pack(parcel));
    }

    fn unpack(&mut self, parcel: &mut Parcel<'_>) -> Result<()> {
        parcel.take::<Vec<_>>()?.into_iter().try_for_each(|(outline, breaks)| {
            self.list.push_mut(Script { outline, breaks, tape: Tape::new(self.trace) }).tape.unpack(parcel)
        })
    }
}

pub struct Reader<'a> {
    player: Player<'a>,
    time: u64,
    /// That before the call that was taken last, in no order.
    pub work: Vec<(NameId, u64)>,
}

impl Reader<'_> {
    #[inline(always)]
    pub fn take(&mut self) -> Result<Option<Call>> {
        self.work.clear();
        while let Some([what, length]) = self.player.take()? {
            let (name, entry) = ((what >> 3) as NameId, self.time);
            self.time += length;
            match CLASSES.get((what & 7) as usize) {
                Some(&class) => return Ok(Some(Call { name, class, entry, exit: self.time })),
                None => self.work.push((name, length)),
            }
        }
        Ok(None)
    }
}
