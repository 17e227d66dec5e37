//! Which processes each member of a crew reads.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::{Crew, Portable, failure};
use crate::{Consumer, Result, Trace};

impl Trace {
    /// The same trace for work that the lead does by itself.
    pub fn without_crew(self) -> Self {
        let whole = self.whole.as_deref().map(|(whole, part)| (whole.clone().without_crew(), part.clone()).into());
        Self { crew: Crew::default(), whole, ..self }
    }

    /// The processes of this member. Shares follow each other, and take about equally long.
    pub fn share(&self) -> Range<usize> {
        self.share_in(&self.crew)
    }

    fn share_in(&self, crew: &Crew) -> Range<usize> {
        let lengths = || self.parts.iter().map(|part| u128::from(part.steps()) + 1);
        let (total, size) = (lengths().sum::<u128>(), crew.size() as u128);
        let middles = lengths().scan(0, |start, length| Some(std::mem::replace(start, *start + length) + length / 2));
        let owners: Vec<_> = middles.map(|middle| (middle * size / total) as usize).collect();
        owners.partition_point(|&owner| owner < crew.rank())..owners.partition_point(|&owner| owner <= crew.rank())
    }

    /// [`Self::read`] for this member's share. Every member must call it.
    pub fn read_share(&self, consumer: &mut impl Consumer) -> Result<()> {
        self.read_parts(self.share(), consumer)?;
        self.compare_notes(&self.crew)
    }

    /// [`Self::read_in_parallel`] by the whole crew. The lead gets all consumers, and a helper none.
    pub fn read_together<C: Consumer + Portable + Send>(&self, new: impl Fn() -> C + Sync) -> Result<Vec<C>> {
        self.read_by(&self.crew, new)
    }

    pub(crate) fn read_by<C: Consumer + Portable + Send>(
        &self,
        crew: &Crew,
        new: impl Fn() -> C + Sync,
    ) -> Result<Vec<C>> {
        let consumers = self.read_parts_in_parallel(self.share_in(crew), &new)?;
        self.compare_notes(crew)?;
        crew.gather(consumers, new)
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
