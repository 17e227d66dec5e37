//! Whether to trust a trace. `kymo info` and every report give this one answer.

mod overhead;

use std::collections::BTreeSet;

use kymo_trace::{Result, Trace};
use serde::Serialize;

pub(crate) use self::overhead::Burden;
use crate::caveats::{caveats, has_one_clock, is_complete, is_profile_only, missing_ranks};
use crate::profile::Profile;
use crate::summary::Summary;
use crate::words::{count, duration, list, numbered, percent, spans};

/// That of a narrowed trace is the whole trace's.
#[derive(Clone, Debug, Serialize)]
pub struct Verdict {
    /// Whether there is no reservation.
    pub trusted: bool,
    /// First the verdict, and then a sentence for each reservation.
    pub sentences: Vec<String>,
    pub complete: bool,
    pub lost_events: u64,
    pub missing_ranks: Vec<u32>,
    pub unmatched_messages: u64,
    /// How far two nodes' times may be apart: 0 on one node, and `None` if nothing tells.
    pub clock_error_ns: Option<u64>,
    pub throttled: Vec<String>,
    /// The part of the run that recording is estimated to have taken. Only of kymo's own traces.
    pub overhead: Option<f64>,
    /// What would lower it, if it is above 5%.
    pub advice: Option<String>,
    /// The details, rank by rank, which every command gives on stderr.
    pub warnings: Vec<String>,
}

impl Verdict {
    pub fn of(trace: &Trace) -> Result<Self> {
        Summary::of(trace).map(|summary| summary.verdict)
    }

    pub(crate) fn new(trace: &Trace, profile: &Profile<'_>, unmatched_messages: u64) -> Self {
        let throttled: BTreeSet<_> =
            trace.names.iter().filter(|name| name.is_throttled).map(|name| &name.text).collect();
        let (overhead, advice) = overhead::estimate(trace, profile).unzip();
        // Only kymo's own traces are aligned, and say how well.
        let aligned_to = trace.alignment.as_ref().and_then(|nodes| nodes.error_ns);
        let mut verdict = Self {
            trusted: true,
            sentences: Vec::new(),
            complete: is_complete(trace),
            lost_events: trace.processes.iter().map(|process| process.lost_events).fold(0, u64::saturating_add),
            missing_ranks: missing_ranks(trace).collect(),
            unmatched_messages,
            clock_error_ns: if has_one_clock(trace) { Some(0) } else { aligned_to },
            throttled: throttled.into_iter().cloned().collect(),
            overhead,
            advice: advice.flatten(),
            warnings: caveats(trace),
        };
        let reservations = verdict.reservations(trace);
        verdict.trusted = reservations.is_empty();
        verdict.sentences = [verdict.headline(reservations.len())].into_iter().chain(reservations).collect();
        verdict
    }

    fn headline(&self, reservations: usize) -> String {
        let mut sentence = match reservations {
            0 => "The trace can be trusted: it is complete, and nothing was lost".into(),
            _ => format!(
                "Read the trace with care: there {}",
                match reservations {
                    1 => "is 1 reservation".into(),
                    more => format!("are {more} reservations"),
                }
            ),
        };
        if let Some(error @ 1..) = self.clock_error_ns {
            sentence += &format!(". The nodes' clocks agree to {}", duration(error));
        }
        if let Some(overhead) = self.overhead.filter(|_| self.advice.is_none()) {
            sentence += &format!(". Recording took an estimated {} of the run", percent(overhead));
        }
        sentence + "."
    }

    fn reservations(&self, trace: &Trace) -> Vec<String> {
        let mut all = Vec::new();
        let mut add_if = |holds: bool, sentence: String| all.extend(holds.then_some(sentence));
        let Self { lost_events, unmatched_messages, .. } = *self;
        add_if(
            !self.complete,
            "It is incomplete: a process has not ended cleanly, or a file is cut or missing.".into(),
        );
        let missing = numbered("rank", &spans(self.missing_ranks.iter().copied()));
        add_if(!self.missing_ranks.is_empty(), format!("It lacks {missing} of {}.", trace.ranks));
        add_if(lost_events > 0, format!("It has lost {}.", count(lost_events, "event")));
        add_if(trace.samples.lost > 0, format!("It has lost {}.", count(trace.samples.lost, "sample")));
        let stops = trace.processes.iter().filter_map(|process| Some(process.totals.as_ref()?.timeline_until)).min();
        if let Some(time) = stops.filter(|_| !is_profile_only(trace)) {
            add_if(true, format!("Its timeline stops at {}, where max_size was reached.", duration(time)));
        }
        add_if(unmatched_messages > 0, format!("It has {}.", count(unmatched_messages, "unmatched message")));
        if let Some(alignment) = &trace.alignment {
            add_if(alignment.error_ns.is_none(), "The error between the nodes' clocks is unknown.".into());
            let violations = count(alignment.violations, "message");
            add_if(alignment.violations > 0, format!("The nodes' clocks have {violations} arrive before being sent."));
        }
        let throttled = list(self.throttled.iter().cloned());
        add_if(!throttled.is_empty(), format!("Throttled functions count as their callers' own time: {throttled}."));
        if let Some((overhead, advice)) = self.overhead.zip(self.advice.as_ref()) {
            add_if(true, format!("Recording took an estimated {} of the run: {advice}.", percent(overhead)));
        }
        all
    }
}
