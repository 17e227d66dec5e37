//! Waits in OpenMP: at barriers, and between parallel regions.

use foldhash::HashMap;
use kymo_trace::{NameId, Result, Trace};

use super::results::Kind;
use super::script::Class;
use super::stage::Stage;

/// Past this many, the first thread has stopped recording.
const MOST_ARRIVALS: usize = 1 << 14;

#[derive(Default)]
struct Team {
    master: usize,
    forked: u64,
    /// When its threads were last in step.
    met: u64,
    /// Each with its barrier, thread and time.
    arrivals: Vec<(u64, usize, u64)>,
}

pub struct Teams<'a> {
    trace: &'a Trace,
    /// By process and name, the last that was forked.
    teams: HashMap<(usize, NameId), Team>,
}

impl<'a> Teams<'a> {
    pub fn new(trace: &'a Trace) -> Self {
        Self { trace, teams: HashMap::default() }
    }

    fn find(&mut self, thread: usize, name: NameId) -> Option<&mut Team> {
        self.teams.get_mut(&(self.trace.threads[thread].process, name))
    }

    pub fn fork(&mut self, master: usize, name: NameId, time: u64) {
        let team = self.teams.entry((self.trace.threads[master].process, name)).or_default();
        (team.master, team.forked, team.met) = (master, time, time);
        team.arrivals.clear();
    }

    pub fn start(&mut self, stage: &mut Stage<'_>, worker: usize, name: NameId) -> Result<()> {
        let Some(&mut Team { master, forked, .. }) = self.find(worker, name) else { return Ok(()) };
        if stage.call_at(worker, forked)?.is_some_and(|call| call.class == Class::Idle) {
            stage.idle(worker, master, forked)?;
        }
        stage.hand_over([worker, master], forked)
    }

    pub fn retire(&mut self, stage: &mut Stage<'_>, worker: usize, name: NameId, time: u64) -> Result<()> {
        let Some(&mut Team { master, .. }) = self.find(worker, name) else { return Ok(()) };
        let is_idle = stage.call_at(worker, time)?.is_some_and(|call| call.class == Class::Idle);
        if is_idle && worker != master { stage.idle(worker, master, time) } else { Ok(()) }
    }

    pub fn reach(&mut self, thread: usize, name: NameId, barrier: u64, time: u64) {
        if let Some(team) = self.find(thread, name).filter(|team| team.arrivals.len() < MOST_ARRIVALS) {
            team.arrivals.push((barrier, thread, time));
        }
    }

    pub fn release(&mut self, stage: &mut Stage<'_>, master: usize, name: NameId, barrier: u64) -> Result<()> {
        let Some(team) = self.find(master, name).filter(|team| team.master == master) else { return Ok(()) };
        let Some(&(_, last, until)) = team.arrivals.iter().rfind(|arrival| arrival.0 == barrier) else { return Ok(()) };
        for (_, thread, entry) in team.arrivals.extract_if(.., |arrival| arrival.0 == barrier) {
            if thread != last && stage.call_at(thread, until)?.is_some_and(|call| call.entry == entry) {
                stage.wait([thread, last], Some(team.met), until, Kind::OpenmpBarrier)?;
            }
        }
        team.met = until;
        Ok(())
    }
}
