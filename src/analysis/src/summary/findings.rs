//! What only the events tell of a trace: faults of the program's, waits, and where threads were at the end.

use std::collections::BTreeMap;

use kymo_format::totals::Traffic;
use kymo_trace::crew::{Parcel, Portable};
use kymo_trace::messages::{self, Matcher, Tally};
use kymo_trace::{Closing, Consumer, Event, NameId, Peer, Result, Thread, Trace, What};

use super::Unpaired;
use crate::caveats::{is_profile_only, left_out_ranks};
use crate::grow;
use crate::open_regions::OpenRegions;
use crate::profile::Profile;

#[derive(Default)]
pub struct Findings<'a> {
    pub messages: Tally,
    /// Sends to, and receives from, ranks that were left out on purpose. They are not in `messages`.
    pub with_left_out_ranks: u64,
    pub stalled_ns: u64,
    pub bad_names: u64,
    pub unpaired: BTreeMap<NameId, Unpaired<'a>>,
    pub open_regions: Vec<OpenRegions<'a>>,
}

impl<'a> Findings<'a> {
    /// The profile comes out of the same reading.
    pub fn of(trace: &'a Trace) -> Result<(Self, Profile<'a>)> {
        let left_out = &left_out_ranks(trace);
        let checker = || Checker { trace, left_out, findings: Findings::default(), interrupted: Vec::new() };
        let (profile, consumers) = Profile::beside(trace, 0, || (checker(), Matcher::new(trace)))?;
        let (checkers, matchers): (Vec<_>, Vec<_>) = consumers.into_iter().unzip();
        let mut all = Self { messages: messages::pair_share(trace, matchers, |_| Ok(()))?, ..Self::default() };
        for Checker { findings, interrupted, .. } in trace.gather(checkers, checker)? {
            all.merge(findings);
            for (thread, regions) in interrupted {
                let (Thread { process, number, .. }, name) =
                    (trace.threads[thread], trace.thread_identities[thread].name());
                let open = OpenRegions::of(trace, &trace.processes[process], (number, name), regions.len(), &regions);
                all.open_regions.extend(open);
            }
        }
        if is_profile_only(trace) {
            all.add_totals(trace, left_out);
        }
        all.open_regions.extend(OpenRegions::in_totals(trace));
        all.open_regions.sort_by_key(|open| (open.process, open.thread));
        Ok((all, profile))
    }

    fn add_unpaired(&mut self, name: NameId, ends: u64, begins: u64) {
        let counts = self.unpaired.entry(name).or_default();
        grow(&mut counts.ends_without_begin, ends);
        grow(&mut counts.begins_without_end, begins);
    }

    fn merge(&mut self, other: Self) {
        grow(&mut self.stalled_ns, other.stalled_ns);
        self.bad_names += other.bad_names;
        self.with_left_out_ranks += other.with_left_out_ranks;
        for (name, more) in other.unpaired {
            self.add_unpaired(name, more.ends_without_begin, more.begins_without_end);
        }
    }

    /// Without a timeline, messages are paired by how many each rank sent to another, and how many that received.
    fn add_totals(&mut self, trace: &Trace, left_out: &[u32]) {
        let mut channels = BTreeMap::<_, Traffic>::new();
        for process in &trace.processes {
            let Some(totals) = process.totals.as_ref().map(|totals| totals.settled(process)) else { continue };
            grow(&mut self.stalled_ns, totals.stalled_ns);
            grow(&mut self.bad_names, totals.bad_names);
            totals.unpaired.iter().for_each(|&(name, ends, begins)| self.add_unpaired(name, ends, begins));
            for &(peer, traffic) in totals.parts.iter().flat_map(|part| &part.peers) {
                let Traffic { sent, sent_paused, received, received_paused, .. } = traffic;
                let none = Traffic::default();
                channels.entry([process.task, peer]).or_default().add(&Traffic { sent, sent_paused, ..none });
                channels.entry([peer, process.task]).or_default().add(&Traffic { received, received_paused, ..none });
            }
        }
        for (ranks, Traffic { sent, sent_paused, received, received_paused, .. }) in channels {
            let lone = sent.abs_diff(received);
            let half_paused = lone.min(if sent > received { received_paused } else { sent_paused });
            grow(&mut self.messages.matched, sent.min(received));
            grow(&mut self.messages.half_paused, half_paused);
            match ranks.iter().any(|rank| left_out.binary_search(rank).is_ok()) {
                true => grow(&mut self.with_left_out_ranks, lone),
                false => grow(&mut self.messages.unmatched, lone - half_paused),
            }
        }
    }
}

struct Checker<'a, 'b> {
    trace: &'a Trace,
    left_out: &'b [u32],
    findings: Findings<'a>,
    /// Threads, each with the regions that it was in.
    interrupted: Vec<(usize, Interrupted)>,
}

/// Innermost first.
type Interrupted = Vec<(NameId, Option<Peer>)>;

struct Watch {
    thread: Thread,
    depth: usize,
    /// The peer of the open call, and that call's depth.
    peer: Option<(usize, Peer)>,
    interrupted: Interrupted,
    /// After damage, an end without a begin is not the program's fault.
    had_gap: bool,
}

impl Consumer for Checker<'_, '_> {
    type State = Watch;

    fn enter(&mut self, thread: &Thread) -> Result<Watch> {
        Ok(Watch { thread: *thread, depth: 0, peer: None, interrupted: Vec::new(), had_gap: false })
    }

    fn batch(&mut self, watch: &mut Watch, events: &[Event]) -> Result<()> {
        let findings = &mut self.findings;
        for event in events {
            match event.what {
                What::Begin(_) | What::Complete { .. } => watch.depth += 1,
                What::Peer(peer) => watch.peer = Some((watch.depth, peer)),
                What::End(name, closing) => {
                    let peer = watch.peer.take_if(|(depth, _)| *depth == watch.depth).map(|(_, peer)| peer);
                    watch.depth -= 1;
                    match closing {
                        Closing::Crossed | Closing::Unended => findings.add_unpaired(name, 0, 1),
                        Closing::Interrupted => watch.interrupted.push((name, peer)),
                        _ => {}
                    }
                }
                What::StrayEnd(name) if !watch.had_gap => findings.add_unpaired(name, 1, 0),
                What::Gap => watch.had_gap = !self.trace.processes[watch.thread.process].damage.is_empty(),
                What::Stall(duration) => grow(&mut findings.stalled_ns, duration),
                What::Send(transfer) | What::Receive(transfer) if !transfer.paused => {
                    let is_left_out = |(_, rank)| self.left_out.binary_search(&rank).is_ok();
                    findings.with_left_out_ranks += u64::from(transfer.route.is_some_and(is_left_out));
                }
                What::BadName => findings.bad_names += 1,
                _ => {}
            }
        }
        Ok(())
    }

    fn leave(&mut self, Watch { thread, interrupted, .. }: Watch) -> Result<()> {
        self.interrupted.extend((!interrupted.is_empty()).then_some((thread.index, interrupted)));
        Ok(())
    }
}

impl Portable for Checker<'_, '_> {
    fn pack(self, parcel: &mut Parcel<'_>) {
        let Findings { stalled_ns, bad_names, with_left_out_ranks, unpaired, .. } = self.findings;
        let unpaired = unpaired.iter().map(|(name, own)| (name, own.ends_without_begin, own.begins_without_end));
        parcel.put(&(stalled_ns, bad_names, with_left_out_ranks, Vec::from_iter(unpaired), self.interrupted));
    }

    fn unpack(&mut self, parcel: &mut Parcel<'_>) -> Result<()> {
        let own = &mut self.findings;
        let unpaired: Vec<_>;
        (own.stalled_ns, own.bad_names, own.with_left_out_ranks, unpaired, self.interrupted) = parcel.take()?;
        unpaired.into_iter().for_each(|(name, ends, begins)| own.add_unpaired(name, ends, begins));
        Ok(())
    }
}
