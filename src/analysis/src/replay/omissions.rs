//! Calls in which ranks can wait for each other, but to which the rules of a replay give no time.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use kymo_trace::paraver::numbers::event;
use kymo_trace::paraver::{Labels, meaning};

use super::rank::Rank;
use super::script::{Call, Class};
use crate::words::list;

/// From this share of the ranks' time on, they are worth a warning.
const NOTABLE: f64 = 0.05;

/// The recorded time of each, by event type and value.
#[derive(Default)]
pub struct Omissions(BTreeMap<(u32, i64), u64>);

impl Omissions {
    /// For a call that has no message and meets nobody.
    pub fn add(&mut self, rank: &mut Rank<'_>, call: &Call) {
        let can_wait = match (call.kind, call.value) {
            // Recv, Sendrecv, Sendrecv_replace and Mrecv.
            (event::POINT_TO_POINT, 2 | 41 | 42 | 192) | (event::ONE_SIDED, _) => true,
            // The waits and the tests.
            (event::POINT_TO_POINT, 5 | 6 | 59 | 60) | (event::OTHER_MPI, 39 | 125 | 126 | 128) => {
                rank.has_unknown_requests
            }
            // Those that make a communicator.
            (event::OTHER_MPI, 21..=23 | 43 | 49 | 54 | 96 | 97 | 173 | 194 | 211..=213) => true,
            // Those among neighbours, of which the odd ones don't block.
            (event::COLLECTIVE, value @ 174..=183) => {
                rank.has_unknown_requests |= value % 2 == 1;
                true
            }
            _ => {
                rank.has_unknown_requests |= call.class() == Class::Start && call.communicator.is_some();
                false
            }
        };
        if can_wait && let time @ 1.. = rank.judged_part(call.entry..call.exit) {
            let sum = self.0.entry((call.kind, call.value)).or_default();
            *sum = sum.saturating_add(time);
        }
    }

    pub fn remark(self, ranks: &[Rank<'_>], labels: &Labels) -> Option<String> {
        let whole: f64 = ranks.iter().map(|rank| rank.judged_part(0..rank.recorded) as f64).sum();
        let share = self.0.values().map(|&time| time as f64).sum::<f64>() / whole;
        let mut calls = Vec::from_iter(self.0);
        calls.sort_by_key(|&(_, time)| Reverse(time));
        let names = list(calls.into_iter().map(|((kind, value), _)| meaning::name(kind, value, labels)));
        (share > NOTABLE && ranks.len() > 1).then(|| {
            format!(
                "the replay waits for nobody in {names}, where the ranks spend {:.0}% of their time; \
                 waiting there is put down to the network",
                100.0 * share
            )
        })
    }
}
