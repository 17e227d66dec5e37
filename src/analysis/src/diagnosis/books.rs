//! The sums of waits, by symptom and cause.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use kymo_trace::excerpt::Selection;

use super::actor::{Cause, Spell, Symptom};
use super::is_among;
use super::results::Wait;
use super::roles::Roles;
use crate::grow;

/// Past this many, further sums keep their rank but not their region.
pub const MOST_SUMS: usize = 1 << 18;

pub struct Books<'a> {
    /// Whose waits count. The others' only pass blame on.
    chosen: Option<&'a Selection>,
    outside: u32,
    pub sums: HashMap<(Symptom, Cause), u64>,
}

impl<'a> Books<'a> {
    pub fn new(roles: &Roles<'_>, chosen: Option<&'a Selection>) -> Self {
        Self { chosen, outside: roles.outside, sums: HashMap::default() }
    }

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
    pub fn charge(&mut self, task: u32, spell: &Spell) {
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
