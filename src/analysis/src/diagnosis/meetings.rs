//! Waits in collectives. The n-th call on a communicator is the same collective in every member.

use std::collections::VecDeque;

use foldhash::HashMap;
use kymo_trace::{Result, Trace};

use super::cues::{FINALIZE, INIT};
use super::results::Kind;
use super::script::Class;
use super::stage::Stage;
use crate::caveats::has_one_clock;

/// Past this many arrivals at unfinished collectives, the oldest are given up: a member must have stopped.
const MOST_ARRIVALS: usize = 1 << 20;
/// How far the clocks of two nodes are taken to be apart if the trace does not tell.
const CLOCK_ERROR_NS: u64 = 10_000;

#[derive(Clone, Copy)]
pub struct Arrival {
    pub thread: usize,
    pub entry: u64,
    pub exit: u64,
    pub is_immediate: bool,
}

struct Series {
    /// The members that left a trace.
    size: usize,
    /// How many collectives are over, and the arrivals at the following ones.
    finished: u64,
    open: VecDeque<Vec<Arrival>>,
    /// When the last one was complete.
    met: u64,
}

pub struct Meetings<'a> {
    trace: &'a Trace,
    tolerance: u64,
    ranks: usize,
    series: HashMap<u32, Series>,
    /// By series and task, how many it has entered.
    entered: HashMap<(u32, u32), u64>,
    arrivals: usize,
    /// The list of a finished one, to be used again.
    spare: Vec<Arrival>,
}

impl<'a> Meetings<'a> {
    pub fn new(trace: &'a Trace) -> Self {
        let tolerance = trace.alignment.as_ref().and_then(|nodes| nodes.error_ns).unwrap_or(0).max(CLOCK_ERROR_NS);
        let ranks = trace.processes.iter().filter(|process| process.task < trace.ranks).count();
        let (series, entered, arrivals, spare) = Default::default();
        Self {
            trace,
            tolerance: if has_one_clock(trace) { 0 } else { tolerance },
            ranks,
            series,
            entered,
            arrivals,
            spare,
        }
    }

    pub fn arrive(&mut self, stage: &mut Stage<'_>, id: u32, arrival: Arrival, is_root: bool) -> Result<()> {
        let (trace, ranks) = (self.trace, self.ranks);
        let series = self.series.entry(id).or_insert_with(|| {
            let size = trace.communicators.get(id as usize).map_or(ranks, |communicator| {
                let members =
                    communicator.members.iter().chain(communicator.remote.iter().flat_map(|side| side.iter()));
                members.filter(|&task| trace.process_of_task(task as u32).is_some()).count()
            });
            Series { size, finished: 0, open: VecDeque::new(), met: 0 }
        });
        let entered = self.entered.entry((id, trace.threads[arrival.thread].task)).or_default();
        *entered += 1;
        let Some(place) = (*entered - 1).checked_sub(series.finished).map(|place| place as usize) else {
            return Ok(());
        };
        if place == series.open.len() {
            series.open.push_back(std::mem::take(&mut self.spare));
        }
        let members = &mut series.open[place];
        members.push(arrival);
        self.arrivals += 1;

        // Those who need only the root may have left before the last has come.
        let is_complete = members.len() >= series.size;
        for member in members.iter().take_while(|_| is_complete || is_root) {
            let until = if member.is_immediate { arrival.entry } else { arrival.entry.min(member.exit) };
            if member.thread == arrival.thread || until + self.tolerance < arrival.entry {
                continue;
            }
            let Some(call) = stage.call_at(member.thread, until)? else { continue };
            let threads = [member.thread, arrival.thread];
            if id == INIT {
                stage.hand_over(threads, until)?;
            } else if call.entry == member.entry
                || member.is_immediate && matches!(call.class, Class::Wait | Class::Poll)
            {
                stage.wait(threads, Some(series.met), until, Kind::Collective)?;
            }
        }
        if is_complete && members.iter().all(|member| member.exit + self.tolerance >= arrival.entry) {
            series.met = arrival.entry;
            if series.size == ranks && id != FINALIZE {
                members.iter().for_each(|member| stage.actors[member.thread].met_all = arrival.entry);
            }
        }
        let over = if is_complete { place + 1 } else { usize::from(self.arrivals > MOST_ARRIVALS) };
        for members in series.open.drain(..over) {
            self.arrivals -= members.len();
            self.spare = members;
            self.spare.clear();
        }
        series.finished += over as u64;
        Ok(())
    }
}
