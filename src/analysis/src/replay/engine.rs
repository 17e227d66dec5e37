//! Runs the ranks in the order of their new times, each until it has to wait for another.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap};

use foldhash::fast::FixedState;
use kymo_trace::Result;
use kymo_trace::paraver::{End, Records, Role, meaning};

use super::links::{Cargo, Links, Transfer};
use super::meetings::{Key, Meetings, Roots};
use super::omissions::Omissions;
use super::rank::{Awaited, Rank};
use super::script::{Call, Class};
use super::standing::{Standing, standings};
use super::{Network, Observer, Outcome, Wishes};
use crate::words::{count, duration};

/// A rank that never waits gives way after this many calls, so that its messages don't pile up.
const CALLS_IN_TURN: u32 = 64;
const MOST_NAMED: usize = 16;

/// A message from its first end to its last.
#[derive(Default)]
struct Flight {
    /// When a send became ready that waits for its receive.
    sent: Option<f64>,
    posted: Option<f64>,
    arrival: Option<f64>,
}

enum Traffic {
    Request(Transfer),
    Release([usize; 2]),
}

pub struct Engine<'a> {
    records: &'a Records,
    network: &'a Network,
    ranks: Vec<Rank<'a>>,
    /// By thread: the rank whose first thread it is.
    rank_of: Vec<Option<usize>>,
    /// Times here are the bits of floats, which order as those do while they are not negative.
    runnable: BinaryHeap<Reverse<(u64, usize)>>,
    /// By time and then by order of coming.
    traffic: BTreeMap<(u64, u64), Traffic>,
    scheduled: u64,
    flights: HashMap<u64, Flight, FixedState>,
    meetings: Meetings,
    links: Links,
    roots: Roots,
    omissions: Omissions,
    unmatched_collectives: u64,
}

impl<'a> Engine<'a> {
    pub fn new(records: &'a Records, network: &'a Network, wishes: Vec<Wishes>) -> Result<Self> {
        let wishes = wishes.into_iter().chain(std::iter::repeat_with(Wishes::default));
        let is_present: Vec<_> = standings(records)?.into_iter().map(|standing| standing == Standing::Rank).collect();
        let ranks = (records.tasks().into_iter().zip(wishes).zip(&is_present))
            .map(|((team, wishes), &is_present)| Rank::new(records, team, wishes, is_present));
        let ranks = ranks.collect::<Result<Vec<_>>>()?;
        let present = || (0..ranks.len()).filter(|&rank| is_present[rank]);
        let mut rank_of = vec![None; records.objects.len()];
        present().for_each(|rank| rank_of[ranks[rank].team.start] = Some(rank));
        let roots = if network.has_contention() { Roots::of(records, &is_present)? } else { Roots::default() };
        Ok(Self {
            records,
            network,
            rank_of,
            runnable: present().map(|rank| Reverse((0, rank))).collect(),
            traffic: BTreeMap::new(),
            scheduled: 0,
            flights: HashMap::default(),
            meetings: Meetings::new(records, &is_present),
            links: Links::new(network.links, if network.has_contention() { ranks.len() } else { 0 }),
            ranks,
            roots,
            omissions: Omissions::default(),
            unmatched_collectives: 0,
        })
    }

    pub fn run(mut self, mut observer: Option<&mut Observer<'_>>) -> Result<std::result::Result<Outcome, String>> {
        self.records.progress.begin("replaying", self.records.header.duration);
        let mut reported = 0;
        for turn in 1u64.. {
            let next_rank = self.runnable.peek().map_or(u64::MAX, |Reverse((time, _))| *time);
            if let Some(next) = self.traffic.first_entry().filter(|next| next.key().0 < next_rank) {
                let ((time, _), traffic) = next.remove_entry();
                self.serve(f64::from_bits(time), traffic);
            } else if let Some(Reverse((_, rank))) = self.runnable.pop() {
                self.take_turn(rank, &mut observer)?;
                if turn.is_multiple_of(1 << 12) && self.ranks[rank].recorded > reported {
                    self.records.progress.advance(self.ranks[rank].recorded - reported);
                    reported = self.ranks[rank].recorded;
                }
            } else {
                // Where the rules alone have made a deadlock, they give way.
                let by_rule = (0..self.ranks.len()).filter(|&rank| self.ranks[rank].waits_by_rule);
                by_rule.collect::<Vec<_>>().into_iter().for_each(|rank| self.resume(rank, 0.0));
                if self.runnable.is_empty() {
                    break;
                }
            }
        }
        Ok(if self.ranks.iter().all(|rank| rank.is_done) { Ok(self.outcome()) } else { Err(self.deadlock()) })
    }

    fn take_turn(&mut self, number: usize, observer: &mut Option<&mut Observer<'_>>) -> Result<()> {
        let mut observe = |rank: &Rank<'_>| {
            observer.as_mut().map_or(Ok(()), |hear| hear(number, rank.recorded, rank.time.round() as u64))
        };
        for _ in 0..CALLS_IN_TURN {
            while self.ranks[number].awaited.is_none()
                && let Some(end) = self.ranks[number].script.due.pop()
            {
                self.perform(number, end);
            }
            let rank = &mut self.ranks[number];
            if rank.awaited.is_some() {
                return Ok(());
            }
            if let Some(call) = rank.call.take() {
                rank.recorded = rank.recorded.max(call.exit);
                observe(rank)?;
            }
            let Some(call) = rank.script.take()? else {
                rank.finish(self.records);
                return Ok(());
            };
            rank.compute_until(call.entry);
            rank.call = Some(call);
            observe(rank)?;
            self.enter(number, call);
        }
        if self.ranks[number].awaited.is_none() {
            self.resume(number, 0.0);
        }
        Ok(())
    }

    fn resume(&mut self, number: usize, time: f64) {
        let rank = &mut self.ranks[number];
        (rank.time, rank.awaited, rank.waits_by_rule) = (rank.time.max(time), None, false);
        self.runnable.push(Reverse((rank.time.to_bits(), number)));
    }

    fn perform(&mut self, number: usize, end: End) {
        let Some(peer) = self.rank_of[end.peer].filter(|&peer| peer != number) else {
            return;
        };
        let (rank, id, latency) = (&mut self.ranks[number], end.message, self.network.latency);
        let (class, flight) =
            (rank.call.map_or(Class::Other, |call| call.class()), self.flights.entry(id).or_default());
        let transfer = |ranks| Transfer { ranks, bytes: end.bytes, cargo: Cargo::Message(id) };
        // A blocking receive pays before it posts, and any other when it waits.
        if end.role == Role::Send || (end.role == Role::Post) == (class == Class::Receive) {
            rank.time += latency;
        }
        let now = rank.time;
        match end.role {
            Role::Post => {
                flight.posted = Some(now);
                if let Some(sent) = flight.sent {
                    if self.ranks[peer].awaited == Some(Awaited::Posting(id, number)) {
                        self.resume(peer, now);
                    }
                    self.request(now.max(sent), transfer([peer, number]));
                }
            }
            Role::Send => {
                let blocks = matches!(class, Class::BlockingSend | Class::Start);
                match flight.posted {
                    _ if end.bytes < self.network.eager_limit => self.request(now, transfer([number, peer])),
                    Some(posted) => {
                        rank.time = if blocks { now.max(posted) } else { now };
                        self.request(now.max(posted), transfer([number, peer]));
                    }
                    None => {
                        flight.sent = Some(now);
                        (rank.awaited, rank.waits_by_rule) =
                            (blocks.then_some(Awaited::Posting(id, peer)), class == Class::Start);
                    }
                }
            }
            Role::Wait => match flight.arrival {
                Some(arrival) => (rank.time, _) = (now.max(arrival), self.flights.remove(&id)),
                None => rank.awaited = Some(Awaited::Arrival(id, peer)),
            },
        }
    }

    fn enter(&mut self, number: usize, call: Call) {
        let (rank, class, latency) = (&mut self.ranks[number], call.class(), self.network.latency);
        if class == Class::Wait && rank.script.due.is_empty() && (rank.finished > 0 || !rank.started.is_empty()) {
            rank.time += latency;
            match rank.finished.checked_sub(1) {
                Some(left) => rank.finished = left,
                None => rank.started.pop_front().into_iter().for_each(|key| self.attend(number, key, true)),
            }
            return;
        }
        let Some(key) = self.meetings.enter(number, self.records.objects[rank.team.start].application, &call) else {
            self.unmatched_collectives +=
                u64::from(matches!(class, Class::Reduce | Class::Collective | Class::NonBlockingCollective));
            if rank.script.due.is_empty() {
                self.omissions.add(rank, &call);
            }
            return;
        };
        rank.time += if matches!(class, Class::Reduce | Class::NonBlockingCollective) { latency } else { 0.0 };
        let now = rank.time;
        if class == Class::Reduce && !call.is_root {
            rank.awaited = Some(Awaited::Delivery);
            let part = Transfer {
                ranks: [number, self.roots.of_reduction(key).unwrap_or(number)],
                bytes: call.bytes[0],
                cargo: Cargo::Part(key),
            };
            match self.network.has_contention() {
                true => self.request(now, part),
                // Resuming it would give it a second turn beside this one.
                false => {
                    (rank.time, rank.awaited) = (now + self.network.transfer_time(part.bytes), None);
                    self.arrive(key, self.ranks[number].time, call);
                }
            }
            return;
        }
        self.meetings.open.entry(key).or_default().askers += 1;
        self.arrive(key, now, call);
        if class != Class::NonBlockingCollective {
            return self.attend(number, key, class == Class::Init);
        }
        self.ranks[number].started.push_back(key);
        self.ranks[number].has_unknown_requests = true;
        // Those that end in another call than `MPI_Wait` would otherwise pile up.
        let is_over = |meetings: &Meetings, key: &Key| meetings.open[key].end.is_some_and(|end| end <= now);
        while let Some(key) = self.ranks[number].started.pop_front_if(|key| is_over(&self.meetings, key)) {
            self.ranks[number].finished += 1;
            self.attend(number, key, true);
        }
    }

    fn arrive(&mut self, key: Key, time: f64, call: Call) {
        let size = self.meetings.size(key);
        let meeting = self.meetings.open.entry(key).or_default();
        if call.is_root || !meeting.has_root && time >= meeting.last_arrival {
            (meeting.bytes, meeting.has_root) = (call.bytes, call.is_root);
        }
        (meeting.arrived, meeting.last_arrival) = (meeting.arrived + 1, meeting.last_arrival.max(time));
        if meeting.arrived != size {
            return;
        }
        let cost = match call.class() {
            Class::Reduce => 0.0,
            Class::Init => self.network.collective_time(super::network::OPERATIONS[0], size, [0; 2]),
            _ => self.network.collective_time(call.value, size, meeting.bytes),
        };
        let (end, waiting) = (*meeting.end.insert(meeting.last_arrival + cost), std::mem::take(&mut meeting.waiting));
        if meeting.askers == 0 {
            self.meetings.open.remove(&key);
        }
        for rank in waiting {
            if self.ranks[rank].awaited == Some(Awaited::Meeting(key)) {
                self.resume(rank, end);
            }
        }
    }

    /// The rank waits for the end of a meeting that it has arrived at.
    fn attend(&mut self, number: usize, key: Key, by_rule: bool) {
        let (rank, meeting) = (&mut self.ranks[number], self.meetings.open.entry(key).or_default());
        meeting.askers -= 1;
        match meeting.end {
            Some(end) => rank.time = rank.time.max(end),
            None => {
                meeting.waiting.push(number);
                (rank.awaited, rank.waits_by_rule) = (Some(Awaited::Meeting(key)), by_rule);
            }
        }
        if meeting.end.is_some() && meeting.askers == 0 {
            self.meetings.open.remove(&key);
        }
    }

    fn request(&mut self, time: f64, transfer: Transfer) {
        if self.network.has_contention() {
            self.schedule(time, Traffic::Request(transfer))
        } else {
            self.start(time, transfer)
        }
    }

    fn schedule(&mut self, time: f64, traffic: Traffic) {
        self.scheduled += 1;
        self.traffic.insert((time.to_bits(), self.scheduled), traffic);
    }

    fn serve(&mut self, now: f64, traffic: Traffic) {
        match traffic {
            Traffic::Request(transfer) if self.links.request(transfer) => self.start(now, transfer),
            Traffic::Request(_) => {}
            Traffic::Release(ranks) => self.links.release(ranks).into_iter().for_each(|next| self.start(now, next)),
        }
    }

    fn start(&mut self, now: f64, Transfer { ranks: ranks @ [sender, receiver], bytes, cargo }: Transfer) {
        let arrival = now + self.network.transfer_time(bytes);
        if self.network.has_contention() {
            self.schedule(arrival, Traffic::Release(ranks));
        }
        match cargo {
            Cargo::Message(id) if self.ranks[receiver].awaited == Some(Awaited::Arrival(id, sender)) => {
                self.flights.remove(&id);
                self.resume(receiver, arrival);
            }
            Cargo::Message(id) => self.flights.entry(id).or_default().arrival = Some(arrival),
            Cargo::Part(key) => {
                self.arrive(key, arrival, self.ranks[sender].call.unwrap_or_default());
                self.resume(sender, arrival);
            }
        }
    }

    fn outcome(self) -> Outcome {
        let workers = (0..self.rank_of.len()).filter(|&thread| self.rank_of[thread].is_none());
        let has_ends = |&thread: &usize| {
            self.records.ends(thread).and_then(|mut ends| ends.peek()).is_ok_and(|first| first.is_some())
        };
        let remarks = [
            workers.clone().any(|thread| has_ends(&thread)).then(|| {
                "the replay follows each rank's first thread, and leaves out the messages of the others".into()
            }),
            (self.unmatched_collectives > 0).then(|| {
                format!(
                    "{} had no known communicator, and waited for nobody in the replay",
                    count(self.unmatched_collectives, "collective call")
                )
            }),
            self.omissions.remark(&self.ranks, &self.records.labels),
        ];
        Outcome {
            runtime: self.ranks.iter().map(|rank| rank.time).fold(0.0, f64::max).round() as u64,
            marks: self.ranks.iter().map(|rank| rank.marks).collect(),
            remarks: remarks.into_iter().flatten().collect(),
        }
    }

    fn deadlock(&self) -> String {
        let blocked =
            self.ranks.iter().enumerate().filter_map(|(number, rank)| Some((number, rank.call?, rank.awaited?)));
        let describe = |(number, call, awaited): (usize, Call, Awaited)| {
            let name = if call.kind == 0 {
                "a receive".into()
            } else {
                meaning::name(call.kind, call.value, &self.records.labels)
            };
            let reason = match awaited {
                Awaited::Posting(_, peer) => format!("for rank {peer} to receive"),
                Awaited::Arrival(_, peer) => format!("for rank {peer} to send"),
                Awaited::Meeting(key) => {
                    let missing = self.meetings.size(key).saturating_sub(self.meetings.open[&key].arrived);
                    format!("for {} of communicator {}", count(missing as u64, "member"), key.0.1.unwrap_or(1))
                }
                Awaited::Delivery => "for a link".into(),
            };
            format!("rank {number} waits in {name} (at {}) {reason}", duration(call.entry))
        };
        let mut parts: Vec<_> = blocked.clone().take(MOST_NAMED).map(describe).collect();
        parts.extend(
            blocked.count().checked_sub(MOST_NAMED).filter(|&more| more > 0).map(|more| format!("and {more} more")),
        );
        if self.ranks.iter().any(|rank| matches!(rank.awaited, Some(Awaited::Posting(..)))) {
            let limit = self.network.eager_limit;
            parts.push(format!("a send waits from {limit} bytes on, and --eager-limit sets that size"));
        }
        format!("the replay can't finish: {}", parts.join("; "))
    }
}
