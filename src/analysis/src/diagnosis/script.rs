//! All that the replay needs of a thread: its calls, and between two of them its time by region.

use kymo_trace::crew::{Crew, Helper, Portable};
use kymo_trace::tape::{Player, Tape};
use kymo_trace::{NameId, Result, Trace};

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

pub struct Script {
    pub start: u64,
    /// Where its last call ends.
    pub end: u64,
    pub is_worker: bool,
    /// The time in all calls, and in those that start and end MPI.
    pub call_time: u64,
    pub edge_time: u64,
    tape: Tape,
}

impl Script {
    pub fn new(trace: &Trace, start: u64) -> Self {
        Self { start, end: start, is_worker: false, call_time: 0, edge_time: 0, tape: Tape::new(trace) }
    }

    #[inline(always)]
    pub fn add_work(&mut self, region: NameId, time: u64) -> Result<()> {
        self.tape.push([u64::from(region) << 3 | WORK, time])
    }

    /// The work since the last call must have been added.
    #[inline(always)]
    pub fn add_call(&mut self, Call { name, class, entry, exit }: Call) -> Result<()> {
        self.end = exit;
        self.call_time += exit - entry;
        self.edge_time += if class == Class::Edge { exit - entry } else { 0 };
        self.tape.push([u64::from(name) << 3 | class as u64, exit - entry])
    }

    pub fn read(&self) -> Reader<'_> {
        Reader { player: self.tape.play(), time: self.start, work: Vec::new() }
    }
}

impl Portable for Script {
    fn send(self, crew: &Crew) -> Result<()> {
        crew.send(&(self.start, self.end, self.is_worker, self.call_time, self.edge_time));
        self.tape.send(crew)
    }

    fn receive(&mut self, from: Helper<'_>) -> Result<()> {
        (self.start, self.end, self.is_worker, self.call_time, self.edge_time) = from.receive()?;
        self.tape.receive(from)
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
