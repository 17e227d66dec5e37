//! Shares a wait out among its causes.

use std::cmp::Reverse;

use super::actor::{Actor, Cause, Spell, Symptom, part};
use super::results::Kind;
use super::roles::Roles;

/// The causes of a wait are looked for this many times its length before its end, at most.
const REACH: u64 = 1000;
/// A wait keeps this many causes, so that a chain of waits does not gather ever more.
const MOST_CAUSES: usize = 4;

/// What the late thread spent on one cause, and what the waiting one did.
struct Account {
    cause: Cause,
    waited: Option<Symptom>,
    late: u64,
    early: u64,
}

/// Keeps its memory from wait to wait.
#[derive(Default)]
pub struct Judge {
    accounts: Vec<Account>,
}

impl Judge {
    /// More causes than this are rare, and would make each wait a long search.
    const MOST_ACCOUNTS: usize = 64;

    #[inline(always)]
    fn add(&mut self, cause: Cause, waited: Option<Symptom>, late: u64) {
        let is_full = self.accounts.len() == Self::MOST_ACCOUNTS;
        match self.accounts.iter_mut().find(|known| known.cause == cause && known.waited == waited) {
            Some(known) => known.late += late,
            None if is_full => {
                let least = self.accounts.iter_mut().min_by_key(|known| known.late).filter(|least| least.late < late);
                least.into_iter().for_each(|least| *least = Account { cause, waited, late, early: 0 });
            }
            None => self.accounts.push(Account { cause, waited, late, early: 0 }),
        }
    }

    /// `early` has waited in its call until `late` came at `until`. The two were last in step at `since`.
    ///
    /// The wait goes to what `late` has spent more time on than `early`, its own waits included, which pass the blame
    /// on. What that does not explain goes to all that it did.
    ///
    /// Returns whether all that it has looked at is beyond doubt.
    #[inline]
    pub fn wait(
        &mut self,
        early: &Actor<'_>,
        late: &Actor<'_>,
        [since, until]: [u64; 2],
        kind: Kind,
        out: &mut Vec<Spell>,
    ) -> bool {
        let (entry, length) = (early.call.entry, until - early.call.entry);
        let remembered = early.remembers_from.max(late.remembers_from);
        let known = remembered.max(early.met_all.min(late.met_all));
        let since = since.max(known).max(until.saturating_sub(length.saturating_mul(REACH))).min(entry);
        self.accounts.clear();
        for (spell, time) in late.between(since, until) {
            // A thread is not the cause of its own wait.
            if spell.waited.is_none() || spell.cause.task != early.task || late.task == early.task {
                self.add(spell.cause, None, time);
            }
        }
        if self.accounts.len() > 1 {
            for (spell, time) in early.between(since, entry) {
                let cause = if spell.waited.is_none() { Cause { task: late.task, ..spell.cause } } else { spell.cause };
                self.accounts
                    .iter_mut()
                    .find(|known| known.cause == cause)
                    .into_iter()
                    .for_each(|known| known.early += time);
            }
            let excess = |account: &Account| account.late.saturating_sub(account.early);
            let (all, explained): (u64, u64) =
                (self.accounts.iter().map(|account| account.late).sum(), self.accounts.iter().map(excess).sum());
            for account in &mut self.accounts {
                account.late = excess(account) + part(length.saturating_sub(explained), account.late, all);
            }
        }
        if self.accounts.is_empty() {
            self.add(Cause { task: late.task, region: late.call.name }, None, length);
        }
        self.share_out([entry, until], length, (kind, early.call.name), out);
        // Where a history starts among doubted spells is itself in doubt.
        let doubted = early.doubted_until.max(late.doubted_until);
        doubted == 0 || since > doubted || since == doubted && remembered != doubted
    }

    /// The worker `early` has been idle until `until`. That goes to what `master` did meanwhile, or waited for.
    pub fn idleness(
        &mut self,
        early: &Actor<'_>,
        master: &Actor<'_>,
        until: u64,
        roles: &Roles<'_>,
        out: &mut Vec<Spell>,
    ) {
        let (entry, mut seen, mut excused) = (early.call.entry, 0, 0);
        self.accounts.clear();
        for (spell, time) in master.between(entry, until) {
            seen += time;
            match roles.is_overhead(spell.cause.region) {
                true => excused += time,
                false => self.add(spell.cause, spell.waited, time),
            }
        }
        // The history of a long stretch may have lost its start.
        let length =
            if entry < master.remembers_from { part(until - entry, seen - excused, seen) } else { seen - excused };
        self.share_out([entry, until], length, (Kind::OpenmpSerial, early.call.name), out);
    }

    #[inline(always)]
    fn share_out(&mut self, [from, to]: [u64; 2], length: u64, symptom: Symptom, out: &mut Vec<Spell>) {
        if self.accounts.len() > MOST_CAUSES {
            self.accounts.sort_unstable_by_key(|account| (Reverse(account.late), account.cause));
            self.accounts.truncate(MOST_CAUSES);
        }
        let (mut weight, mut left) = (self.accounts.iter().map(|account| account.late).sum(), length);
        out.clear();
        for &Account { cause, waited, late, .. } in &self.accounts {
            let time = part(left, late, weight).min(left);
            (weight, left) = (weight - late, left - time);
            out.extend((time > 0).then_some(Spell { from, to, time, cause, waited: waited.or(Some(symptom)) }));
        }
    }
}
