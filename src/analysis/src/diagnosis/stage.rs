//! The threads of one act of the replay.

use foldhash::HashMap;
use kymo_trace::excerpt::Selection;
use kymo_trace::{Result, Trace};
use serde::{Deserialize, Serialize};

use super::actor::{Actor, Cause, Spell, Symptom};
use super::blame::Judge;
use super::books::Books;
use super::path::Handovers;
use super::results::Kind;
use super::roles::Roles;
use super::script::{Call, Script};

/// For the histories of all threads.
const HISTORY_BYTES: usize = 32 << 20;
/// When two threads were last in step is forgotten once there are this many pairs.
pub const MOST_PAIRS: usize = 1 << 19;

/// What an act has found.
#[derive(Serialize, Deserialize)]
pub struct Takings {
    pub sums: Vec<((Symptom, Cause), u64)>,
    /// The waits that were not yet final at its start. The act before has counted them, and this one counts them anew.
    pub refunds: Vec<((Symptom, Cause), u64)>,
    /// How many pairs of threads it has known.
    pub pairs: usize,
    pub is_doubtful: bool,
}

pub struct Stage<'a> {
    pub actors: Vec<Actor<'a>>,
    roles: &'a Roles<'a>,
    judge: Judge,
    in_step: HashMap<(u32, u32), u64>,
    forgotten_pairs: usize,
    books: Books<'a>,
    refunds: Books<'a>,
    handovers: Handovers,
    /// The time from which it has all cues.
    start: u64,
    /// Whether a result depends on what came before that.
    pub is_doubtful: bool,
}

impl<'a> Stage<'a> {
    pub fn new(
        trace: &Trace,
        roles: &'a Roles<'a>,
        scripts: &'a [Script],
        chosen: Option<&'a Selection>,
        start: u64,
    ) -> Result<Self> {
        let spells = (HISTORY_BYTES / size_of::<Spell>() / scripts.len().max(1)).clamp(16, 4096);
        let actor =
            |(script, thread): (_, &kymo_trace::Thread)| Actor::new(thread.task, script, 1 << spells.ilog2(), start);
        Ok(Self {
            actors: scripts.iter().zip(&trace.threads).map(actor).collect::<Result<_>>()?,
            roles,
            judge: Judge::default(),
            in_step: HashMap::default(),
            forgotten_pairs: 0,
            books: Books::new(roles, chosen),
            refunds: Books::new(roles, chosen),
            handovers: Handovers::new(trace),
            start,
            is_doubtful: false,
        })
    }

    /// Ends the rehearsal: only what follows counts.
    pub fn raise_curtain(&mut self, trace: &Trace) {
        self.books.sums.clear();
        (self.handovers, self.is_doubtful) = (Handovers::new(trace), false);
        for actor in &self.actors {
            actor.waits.iter().for_each(|spell| self.refunds.charge(actor.task, spell));
        }
    }

    #[cold]
    fn doubt(&mut self, thread: usize, until: u64) {
        let doubted = &mut self.actors[thread].doubted_until;
        (*doubted, self.is_doubtful) = (until.max(*doubted), true);
    }

    /// The call that a thread has been in for some time at `time`.
    #[inline(always)]
    pub fn call_at(&mut self, thread: usize, time: u64) -> Result<Option<Call>> {
        self.is_doubtful |= time < self.start;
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
                self.forgotten_pairs += MOST_PAIRS;
                self.in_step.clear();
            }
            self.in_step.insert((early.min(late) as u32, early.max(late) as u32), until).unwrap_or(0)
        });
        let mut waits = std::mem::take(&mut self.actors[early].waits);
        if !self.judge.wait(&self.actors[early], &self.actors[late], [since, until], kind, &mut waits) {
            self.doubt(early, until);
        }
        self.actors[early].waits = waits;
        self.hand_over([early, late], until)
    }

    /// The worker has been idle from its last barrier until `until`.
    pub fn idle(&mut self, worker: usize, master: usize, until: u64) -> Result<()> {
        self.recall(master, until)?;
        self.actors[worker].settle(&mut |task, spell| self.books.charge(task, spell));
        let Call { entry, exit, .. } = self.actors[worker].call;
        if entry < self.actors[worker].doubted_until.max(self.actors[master].doubted_until) {
            self.doubt(worker, exit);
        }
        if entry < until {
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

    pub fn finish(mut self) -> (Takings, Handovers) {
        for actor in &mut self.actors {
            actor.settle(&mut |task, spell| self.books.charge(task, spell));
        }
        let [sums, refunds] = [self.books, self.refunds].map(|books| books.sums.into_iter().collect());
        let pairs = self.forgotten_pairs + self.in_step.len();
        (Takings { sums, refunds, pairs, is_doubtful: self.is_doubtful }, self.handovers)
    }
}
