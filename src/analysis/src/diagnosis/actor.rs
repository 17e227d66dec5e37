//! A thread in the replay: the call that it has come to, and what it did shortly before.

use std::collections::VecDeque;

use kymo_trace::{NameId, Result};
use serde::{Deserialize, Serialize};

use super::results::Kind;
use super::script::{Call, Class, Reader, Script};

/// Who is to blame for some time, and in which region.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Cause {
    pub task: u32,
    pub region: NameId,
}

/// How and in which call a thread waited.
pub type Symptom = (Kind, NameId);

/// Some time, spread evenly from `from` to `to`. Work is its own cause.
#[derive(Clone, Copy)]
pub struct Spell {
    pub from: u64,
    pub to: u64,
    pub time: u64,
    pub cause: Cause,
    pub waited: Option<Symptom>,
}

pub struct Actor<'a> {
    pub task: u32,
    reader: Reader<'a>,
    /// What of it is not yet in the history.
    pub call: Call,
    history: VecDeque<Spell>,
    capacity: usize,
    /// The history is whole from here on.
    pub remembers_from: u64,
    /// In an act that does not start with the run, the history may be wrong up to here.
    pub doubted_until: u64,
    /// When it last met all ranks.
    pub met_all: u64,
    /// The wait in the call so far. One for a later thread may still replace it.
    pub waits: Vec<Spell>,
}

impl<'a> Actor<'a> {
    /// It is ready for the cues from `start` on.
    pub fn new(task: u32, script: &'a Script, capacity: usize, start: u64) -> Result<Self> {
        let (history, waits, remembers_from, doubted_until, met_all) = Default::default();
        let (call, reader) =
            (Call { entry: script.outline.start, exit: script.outline.start, ..Call::default() }, script.read());
        let mut actor = Self { task, reader, call, history, capacity, remembers_from, doubted_until, met_all, waits };
        actor.next_call()?;
        if script.outline.start < start {
            actor.advance(start, &mut |_, _| {})?;
            actor.doubted_until = actor.call.exit;
        }
        Ok(actor)
    }

    #[inline(always)]
    fn remember(&mut self, spell: Spell) {
        if self.history.len() == self.capacity {
            self.remembers_from = self.history.pop_front().map_or(0, |oldest| oldest.to);
        }
        self.history.push_back(spell);
    }

    /// Makes the wait final, and passes its parts to `charge`.
    #[inline(always)]
    pub fn settle(&mut self, charge: &mut impl FnMut(u32, &Spell)) {
        while let Some(spell) = self.waits.pop() {
            self.call.entry = spell.to;
            charge(self.task, &spell);
            self.remember(spell);
        }
    }

    #[inline(always)]
    fn next_call(&mut self) -> Result<()> {
        let (Call { name: region, class, entry, exit }, task) = (self.call, self.task);
        if entry < exit && class != Class::Idle {
            self.remember(Spell {
                from: entry,
                to: exit,
                time: exit - entry,
                cause: Cause { task, region },
                waited: None,
            });
        }
        self.call = self.reader.take()?.unwrap_or(Call { entry: u64::MAX, exit: u64::MAX, ..Call::default() });
        for at in 0..self.reader.work.len() {
            let (region, time) = self.reader.work[at];
            self.remember(Spell { from: exit, to: self.call.entry, time, cause: Cause { task, region }, waited: None });
        }
        Ok(())
    }

    /// Goes on to the first call that does not end before `time`.
    #[inline(always)]
    pub fn advance(&mut self, time: u64, charge: &mut impl FnMut(u32, &Spell)) -> Result<()> {
        while self.call.exit < time {
            self.settle(charge);
            self.next_call()?;
        }
        Ok(())
    }

    /// Each spell with its part between the two times, the latest first.
    #[inline(always)]
    pub fn between(&self, from: u64, to: u64) -> impl Iterator<Item = (&Spell, u64)> {
        let recent = self.history.iter().rev().take_while(move |spell| spell.to > from);
        recent
            .filter(move |spell| spell.from < to)
            .map(move |spell| (spell, part(spell.time, spell.to.min(to) - spell.from.max(from), spell.to - spell.from)))
    }
}

/// `time` times `some` over `all`.
#[inline(always)]
pub fn part(time: u64, some: u64, all: u64) -> u64 {
    if some >= all {
        time
    } else {
        // Times fit into signed numbers, which convert in one instruction.
        let [time, some, all] = [time, some, all].map(|number| number as i64 as f64);
        (time * some / all + 0.5) as i64 as u64
    }
}
