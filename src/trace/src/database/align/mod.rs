//! Aligns the clocks of nodes by the order of messages and collectives. `docs/clocks.md` has the method.
//!
//! The trace is read once on the nodes' wall clocks, for the [`evidence`]. The [`fit`] then takes turns to [`review`]
//! that, and to solve a [`graph`] of its tightest parts, until each node has a [`curve`] with which all of it holds.

mod collectives;
mod curve;
mod error;
mod evidence;
mod fit;
mod graph;
mod review;
mod solution;
#[cfg(test)]
mod tests;
mod tree;

use std::ops::Range;

use self::collectives::Collectives;
pub use self::curve::{Curve, Stretch};
use self::evidence::{Collector, Evidence, Moment, Tie};
use crate::messages::{Matcher, Message, pair};
use crate::{Alignment, NodeCorrection, Result, Trace};

/// `nodes` has each process's node. They are numbered from 0 as they first appear, and each gets a curve.
pub fn align(trace: &Trace, nodes: &[usize]) -> Result<(Vec<Curve>, Alignment)> {
    let (mut lives, mut hosts, mut with_ranks) = (Vec::<Range<i64>>::new(), Vec::new(), Vec::new());
    for (process, &node) in trace.processes.iter().zip(nodes) {
        let (start, end) = (process.start as i64, process.end as i64);
        match lives.get_mut(node) {
            Some(life) => *life = life.start.min(start)..life.end.max(end),
            None => {
                lives.push(start..end);
                hosts.push(process.host.clone());
                // Ranks come before other processes.
                with_ranks.extend((process.task < trace.ranks && !process.threads.is_empty()).then_some(node));
            }
        }
    }
    let (evidence, violations_within_nodes) = gather(trace, nodes, lives.len())?;
    let mut fit = fit::fit(&evidence, &lives, &*trace.progress)?;
    // Collectives are only told apart by counting, so where not all can hold, the messages come first.
    if fit.misfit.worst > 0 && evidence.has_meetings() {
        let by_messages = fit::fit(&evidence.without_meetings(), &lives, &*trace.progress)?;
        if by_messages.misfit.messages < fit.misfit.messages {
            fit = by_messages;
        }
    }
    let corrections = hosts.into_iter().zip(lives).zip(&fit.curves).map(|((host, life), curve)| {
        let offset_ns = curve.offset_at(life.start);
        let gained = curve.offset_at(life.end).saturating_sub(offset_ns);
        NodeCorrection { host, offset_ns, drift_ppm: 1e6 * gained as f64 / (life.end - life.start).max(1) as f64 }
    });
    let alignment = Alignment {
        nodes: corrections.collect(),
        error_ns: error::remaining(&fit, &with_ranks),
        violations: fit.misfit.messages + violations_within_nodes,
    };
    Ok((trace.crew.agree(fit.curves)?, alignment))
}

/// Also counts the messages that arrive early on their own node, which no clock can mend.
fn gather(trace: &Trace, nodes: &[usize], count: usize) -> Result<(Evidence, u64)> {
    let (mut collector, mut violations) = (Collector::new(&trace.scratch, count), 0);
    if trace.communicators.is_empty() {
        return Ok((collector.finish(), 0));
    }
    let functions: Vec<_> = trace.names.iter().map(collectives::function).collect();
    let consumers = trace.read_together(|| (Matcher::new(trace), Collectives::new(trace, &functions)))?;
    let (matchers, calls) = consumers.into_iter().unzip();
    let mut channel = Channel::default();
    // Pairing only compares times of one process, so it is right on any clock.
    pair(trace, matchers, |message| {
        let moment =
            |thread: usize, time: u64| Moment { node: nodes[trace.threads[thread].process], time: time as i64 };
        let before = moment(message.sender, message.logical_send);
        let after = moment(message.receiver, message.physical_receive);
        if before.node == after.node {
            violations += u64::from(after < before);
            return Ok(());
        }
        collector.add_message(Tie { before, after }, channel.doubt(trace, &message))
    })?;
    collectives::collect(trace, calls, nodes, &mut collector)?;
    Ok((collector.finish(), violations))
}

/// The receives so far with one envelope.
#[derive(Default)]
struct Channel {
    envelope: (u32, u32, i32),
    last_posted: u64,
    /// When the last of them ended, and on which thread.
    last_end: (u64, usize),
}

impl Channel {
    /// Threads that receive at once may have got each other's messages. Only when both are done had both been sent.
    fn doubt(&mut self, trace: &Trace, message: &Message) -> u64 {
        let envelope = (trace.threads[message.sender].task, trace.threads[message.receiver].task, message.tag);
        let end = (message.physical_receive, message.receiver);
        let goes_on = envelope == self.envelope && message.logical_receive >= self.last_posted;
        let last_end = if goes_on { self.last_end.max(end) } else { end };
        *self = Self { envelope, last_posted: message.logical_receive, last_end };
        if last_end.1 == message.receiver { 0 } else { last_end.0 - end.0 }
    }
}
