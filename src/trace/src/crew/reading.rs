//! Which processes each member of a crew reads.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::{Crew, Portable, failure};
use crate::{Consumer, Result, Trace};

impl Trace {
    /// The same trace for work that the lead does by itself. It must not be narrowed yet.
    pub fn without_crew(self) -> Self {
        Self { crew: Crew::default(), ..self }
    }

    /// The processes of this member. Shares follow each other, and take about equally long.
    pub fn share(&self) -> Range<usize> {
        self.share_in(&self.crew)
    }

    pub fn threads_of_share(&self) -> Range<usize> {
        let first_of = |process| self.threads.partition_point(|thread| thread.process < process);
        let share = self.share();
        first_of(share.start)..first_of(share.end)
    }

    fn share_in(&self, crew: &Crew) -> Range<usize> {
        self.shares(crew).swap_remove(crew.rank())
    }

    /// By member.
    pub(crate) fn shares(&self, crew: &Crew) -> Vec<Range<usize>> {
        let lengths = || self.parts.iter().map(|part| u128::from(part.steps()) + 1);
        let (total, size) = (lengths().sum::<u128>(), crew.size() as u128);
        let middles = lengths().scan(0, |start, length| Some(std::mem::replace(start, *start + length) + length / 2));
        let owners: Vec<_> = middles.map(|middle| (middle * size / total) as usize).collect();
        let first_of = |member| owners.partition_point(|&owner| owner < member);
        (0..crew.size()).map(|member| first_of(member)..first_of(member + 1)).collect()
    }

    /// [`Self::read`] for this member's share. Every member must call it, as it must all that follow.
    pub fn read_share(&self, consumer: &mut impl Consumer) -> Result<()> {
        self.read_parts(self.share(), consumer)?;
        self.compare_notes(&self.crew)
    }

    /// [`Self::read_in_parallel`] for this member's share.
    pub fn read_share_in_parallel<C: Consumer + Send>(&self, new: impl Fn() -> C + Sync) -> Result<Vec<C>> {
        self.read_by(&self.crew, new)
    }

    pub(crate) fn read_by<C: Consumer + Send>(&self, crew: &Crew, new: impl Fn() -> C + Sync) -> Result<Vec<C>> {
        let consumers = self.read_parts_in_parallel(self.share_in(crew), new)?;
        self.compare_notes(crew).map(|()| consumers)
    }

    /// The same, after which the lead gets all consumers, and a helper none.
    pub fn read_together<C: Consumer + Portable + Send>(&self, new: impl Fn() -> C + Sync) -> Result<Vec<C>> {
        self.gather(self.read_share_in_parallel(&new)?, new)
    }

    /// The lead gets those of all members, by rank, and a helper none.
    pub fn gather<P: Portable>(&self, own: Vec<P>, new: impl Fn() -> P) -> Result<Vec<P>> {
        let mut all = Vec::new();
        self.crew.gather(&self.scratch, own, new, |one| all.push(one)).map(|()| all)
    }

    /// Every member gets what each has made for it with `part_for`, by rank.
    pub fn deal<P: Portable>(&self, part_for: impl Fn(usize) -> P, new: impl Fn() -> P) -> Result<Vec<P>> {
        self.crew.deal(&self.scratch, part_for, new)
    }

    /// What members send each other has indices into the trace, which must be the same for all.
    pub(crate) fn compare_notes(&self, crew: &Crew) -> Result<()> {
        if crew.size() == 1 {
            return Ok(());
        }
        let mut outline = DefaultHasher::new();
        self.names.iter().for_each(|name| name.text.hash(&mut outline));
        self.processes.iter().for_each(|process| (process.task, process.events).hash(&mut outline));
        self.threads.iter().for_each(|thread| (thread.task, thread.start, thread.end).hash(&mut outline));
        let notes = crew.exchange((outline.finish(), self.met_unknown_name.load(Relaxed)))?;
        self.met_unknown_name.store(notes.iter().any(|(_, has_met)| *has_met), Relaxed);
        notes.iter().position(|(outline, _)| *outline != notes[0].0).map_or(Ok(()), |rank| {
            let cause = "it sees another trace than rank 0. Let the program end, and run `kymo recover` on its nodes";
            Err(failure(rank, cause))
        })
    }
}
