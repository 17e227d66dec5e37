//! The messages that a timeline shows: all of them, or an even sample.

use kymo_trace::messages::{Matcher, Message, pair};
use kymo_trace::{Name, Result, Trace};
use serde::Serialize;

use super::Budget;
use super::rows::Rows;

const MOST_MESSAGES: usize = 100_000;

/// Columns, in the order in which the sends began.
#[derive(Default, Serialize)]
pub struct Messages {
    pub total: u64,
    /// From the send before.
    pub gaps: Vec<u64>,
    /// Until the receive ended. Unaligned clocks can make that negative.
    pub flights: Vec<i64>,
    /// Rows of the timeline.
    pub senders: Vec<usize>,
    pub receivers: Vec<usize>,
    pub bytes: Vec<u64>,
    pub tags: Vec<i32>,
}

/// Spreads indices evenly over all numbers, with no period that a program's own could fall in step with.
fn scattered(index: u64) -> u64 {
    const GOLDEN_RATIO: u64 = 0x9E37_79B9_7F4A_7C15;
    index.wrapping_mul(GOLDEN_RATIO)
}

impl Messages {
    pub fn of(trace: &Trace, rows: &Rows, budget: Budget) -> Result<Self> {
        let needs_matching = trace.paraver().is_none() && trace.names.iter().any(Name::is_mpi);
        let matchers = if needs_matching { trace.read_in_parallel(|| Matcher::new(trace))? } else { Vec::new() };
        let (mut kept, mut total, mut highest) = (Vec::<(u64, Message)>::new(), 0, u64::MAX);
        pair(trace, matchers, |message| {
            kept.extend(Some((scattered(total), message)).filter(|(lot, _)| *lot <= highest));
            total += 1;
            while kept.len() > budget.of(MOST_MESSAGES) {
                highest /= 2;
                kept.retain(|(lot, _)| *lot <= highest);
            }
            Ok(())
        })?;
        kept.sort_unstable_by_key(|(lot, message)| (message.logical_send, *lot));
        let (mut messages, mut last) = (Self { total, ..Self::default() }, 0);
        for (_, Message { sender, receiver, logical_send, physical_receive, bytes, tag, .. }) in kept {
            messages.gaps.push(logical_send - std::mem::replace(&mut last, logical_send));
            messages.flights.push(physical_receive.wrapping_sub(logical_send) as i64);
            messages.senders.push(rows.of_thread(sender));
            messages.receivers.push(rows.of_thread(receiver));
            messages.bytes.push(bytes);
            messages.tags.push(tag);
        }
        Ok(messages)
    }
}
