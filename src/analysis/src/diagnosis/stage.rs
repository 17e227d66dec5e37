//! The threads of the replay, and the books of their waits.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use kymo_trace::excerpt::Selection;
use kymo_trace::{Result, Trace};

use super::actor::{Actor, Cause, Spell, Symptom};
use super::blame::Judge;
use super::is_among;
use super::path::Handovers;
use super::results::{Kind, Wait};
use super::roles::Roles;
use super::script::{Call, Script};
use crate::grow;

/// For the histories of all threads.
const HISTORY_BYTES: usize = 32 << 20;
/// When two threads were last in step is forgotten once there are this many pairs.
const MOST_PAIRS: usize = 1 << 19;
/// Past this many, further sums keep their rank but not their region.
const MOST_SUMS: usize = 1 << 18;

pub struct Books<'a> {
    /// Whose waits count. The others' only pass blame on.
    chosen: Option<&'a Selection>,
    outside: u32,
    pub sums: HashMap<(Symptom, Cause), u64>,
}

impl Books<'_> {
    /// Summed over the calls that waited, by falling time.
    pub fn waits(&self, roles: &Roles<'_>) -> Vec<Wait> {
        let mut sums = BTreeMap::<_, u64>::new();
        for (&((kind, _), cause), &lost) in &self.sums {
            grow(sums.entry((kind, cause.task, cause.region)).or_default(), lost);
        }
        let wait = |((kind, rank, region), lost_ns)| Wait { kind, rank, region: roles.text(region).into(), lost_ns };
        let mut waits = Vec::from_iter(sums.into_iter().map(wait));
        waits.sort_by_key(|wait| Reverse(wait.lost_ns));
        waits
    }

    #[inline(always)]
    fn charge(&mut self, task: u32, spell: &Spell) {
        if let Some(symptom) = spell.waited.filter(|_| is_among(self.chosen, task)) {
            match self.sums.get_mut(&(symptom, spell.cause)) {
                Some(sum) => grow(sum, spell.time),
                None => self.open(symptom, spell),
            }
        }
    }

    #[cold]
    fn open(&mut self, symptom: Symptom, spell: &Spell) {
        let region = if self.sums.len() < MOST_SUMS { spell.cause.region } else { self.outside };
        grow(self.sums.entry((symptom, Cause { region, ..spell.cause })).or_default(), spell.time);
    }
}

pub struct Stage<'a> {
    pub actors: Vec<Actor<'a>>,
    roles: &'a Roles<'a>,
    judge: Judge,
    in_step: HashMap<(u32, u32), u64>,
    books: Books<'a>,
    handovers: Handovers,
}

impl<'a> Stage<'a> {
    pub fn new(
        trace: &Trace,
        roles: &'a Roles<'a>,
        scripts: &'a [Script],
        chosen: Option<&'a Selection>,
    ) -> Result<Self> {
        let spells = (HISTORY_BYTES / size_of::<Spell>() / scripts.len().max(1)).clamp(16, 4096);
        let actor = |(script, thread): (_, &kymo_trace::Thread)| Actor::new(thread.task, script, 1 << spells.ilog2());
        Ok(Self {
            actors: scripts.iter().zip(&trace.threads).map(actor).collect::<Result<_>>()?,
            roles,
            judge: Judge::default(),
            in_step: HashMap::default(),
            books: Books { chosen, outside: roles.outside, sums: HashMap::default() },
            handovers: Handovers::new(trace),
        })
    }

    /// The call that a thread has been in for some time at `time`.
    #[inline(always)]
    pub fn call_at(&mut self, thread: usize, time: u64) -> Result<Option<Call>> {
        let actor = &mut self.actors[thread];
        actor.advance(time, &mut |task, spell| self.books.charge(task, spell))?;
        Ok(Some(actor.call).filter(|call| call.entry < time))
    }

    /// Brings the history of `late` up to `time`.
    #[inline(always)]
    fn recall(&mut self, late: usize, time: u64) -> Result<()> {
        self.actors[late].advance(time + 1, &mut |task, spell| self.books.charge(task, spell))
    }

    /// The call of `early`, as [`Self::call_at`] gave it, has waited until `late` came at `until`.
    ///
    /// Without `since`, they were last in step when one waited for the other.
    #[inline]
    pub fn wait(&mut self, [early, late]: [usize; 2], since: Option<u64>, until: u64, kind: Kind) -> Result<()> {
        if early == late || self.actors[early].waits.first().is_some_and(|known| known.to >= until) {
            return Ok(());
        }
        self.recall(late, until)?;
        let since = since.unwrap_or_else(|| {
            if self.in_step.len() == MOST_PAIRS {
                self.in_step.clear();
            }
            self.in_step.insert((early.min(late) as u32, early.max(late) as u32), until).unwrap_or(0)
        });
        let mut waits = std::mem::take(&mut self.actors[early].waits);
        self.judge.wait(&self.actors[early], &self.actors[late], [since, until], kind, &mut waits);
        self.actors[early].waits = waits;
        self.hand_over([early, late], until)
    }

    /// The worker has been idle from its last barrier until `until`.
    pub fn idle(&mut self, worker: usize, master: usize, until: u64) -> Result<()> {
        self.recall(master, until)?;
        self.actors[worker].settle(&mut |task, spell| self.books.charge(task, spell));
        if self.actors[worker].call.entry < until {
            let mut waits = std::mem::take(&mut self.actors[worker].waits);
            self.judge.idleness(&self.actors[worker], &self.actors[master], until, self.roles, &mut waits);
            self.actors[worker].waits = waits;
        }
        Ok(())
    }

    /// For the critical path: `early` could not go on before `late` came.
    pub fn hand_over(&mut self, threads: [usize; 2], time: u64) -> Result<()> {
        self.handovers.add(threads, time)
    }

    pub fn finish(mut self) -> (Books<'a>, Handovers) {
        for actor in &mut self.actors {
            actor.settle(&mut |task, spell| self.books.charge(task, spell));
        }
        (self.books, self.handovers)
    }
}
