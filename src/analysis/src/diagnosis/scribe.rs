//! Writes each thread's script, and the cues that its own events give, while the trace is read.

use kymo_trace::{Collective, Consumer, Event, NameId, Result, Thread, Trace, What};

use super::cues::{CLOSING, Cue, Cues};
use super::roles::{Role, Roles};
use super::script::{Call, Class, Script, Scripts};

/// Polls count as one wait while the work between them is less than their time over this.
const POLLS_OVER_WORK: u64 = 8;

pub struct Scribe<'a> {
    trace: &'a Trace,
    roles: &'a Roles<'a>,
    pub cues: Cues,
    /// Each with its thread.
    pub scripts: Vec<(usize, Script)>,
    /// It is as long as the names, so it passes from thread to thread.
    spare: Vec<u64>,
}

/// The outermost parallel region that a thread is in. Those inside it count as its work.
#[derive(Clone, Copy)]
struct Team {
    name: NameId,
    /// How many regions are open outside it.
    depth: usize,
    nested: u32,
    barriers: u64,
}

pub struct Pen {
    thread: Thread,
    script: Script,
    open: Vec<NameId>,
    /// The region that the time since `since` goes to.
    current: NameId,
    since: u64,
    is_paused: bool,
    /// The work since the last call, by region, and the regions that have some.
    work: Vec<u64>,
    touched: Vec<NameId>,
    /// The call that the thread is in, if nothing has begun inside it.
    call: Option<Call>,
    /// In an MPI call, how many regions are open from it inwards. Those inside count as the call's own time.
    in_mpi: u32,
    /// A poll that has ended, and that further ones may prolong.
    polls: Option<Call>,
    /// Its part in the collectives of the open call. `MPI_Startall` may have several.
    shares: Vec<Collective>,
    /// When it forked, and how many regions are open outside that.
    fork: Option<(u64, usize)>,
    team: Option<Team>,
    /// The parallel region whose closing barrier is still ahead.
    closing: Option<NameId>,
}

impl Pen {
    #[inline(always)]
    fn charge(&mut self, now: u64) {
        let time = now - std::mem::replace(&mut self.since, now);
        let sum = &mut self.work[self.current as usize];
        if *sum == 0 && time > 0 {
            self.touched.push(self.current);
        }
        *sum += time;
    }

    /// The work must have been charged up to its entry.
    #[inline(always)]
    fn write(&mut self, call: Call) -> Result<()> {
        let mut polls = self.polls.take();
        let prolonged = polls.take_if(|polls| {
            call.class == Class::Poll && call.entry - polls.exit <= (polls.exit - polls.entry) / POLLS_OVER_WORK
        });
        if let Some(polls) = polls {
            self.script.add_call(polls)?;
        }
        for region in self.touched.drain(..) {
            let time = std::mem::take(&mut self.work[region as usize]);
            if prolonged.is_none() {
                self.script.add_work(region, time);
            }
        }
        self.since = call.exit;
        if call.class == Class::Poll {
            self.polls = Some(Call { entry: prolonged.map_or(call.entry, |polls| polls.entry), ..call });
            return Ok(());
        }
        self.script.add_call(call)
    }

    /// Ends the call that the thread is in, and gives its entry.
    #[inline(always)]
    fn end_call(&mut self, now: u64) -> Result<u64> {
        let call = self.call.take().unwrap_or_else(|| {
            self.charge(now);
            Call { name: self.current, entry: now, ..Call::default() }
        });
        self.write(Call { exit: now, ..call }).map(|()| call.entry)
    }

    #[inline(always)]
    fn begin_call(&mut self, name: NameId, class: Class) {
        self.call = Some(Call { name, class, entry: self.since, exit: 0 });
    }
}

impl<'a> Scribe<'a> {
    pub fn new(trace: &'a Trace, roles: &'a Roles<'a>) -> Self {
        Self { trace, roles, cues: Cues::new(trace), scripts: Vec::new(), spare: Vec::new() }
    }

    /// One for each of these threads, even if it has no event.
    pub fn in_order(
        trace: &'a Trace,
        threads: &[Thread],
        scripts: impl Iterator<Item = (usize, Script)>,
    ) -> Scripts<'a> {
        let mut all = Scripts::new(trace, threads.iter().map(|thread| Script::new(trace, thread.start)));
        scripts.for_each(|(thread, script)| all.list[thread - threads[0].index] = script);
        all
    }

    fn cue(&mut self, pen: &Pen, time: u64, cue: Cue) -> Result<()> {
        cue.add_to(&mut self.cues, time, pen.thread.index)
    }

    #[inline(always)]
    fn begin(&mut self, pen: &mut Pen, name: NameId, now: u64) -> Result<()> {
        if pen.in_mpi > 0 {
            pen.in_mpi += 1;
            return Ok(());
        }
        let (role, region) = self.roles.list[name as usize];
        if role == Role::Parallel && pen.team.is_none() {
            self.join_team(pen, region, now)?;
        } else if pen.call.is_some() {
            // As a task that runs in a barrier. What came before it was no wait for the last thread.
            pen.end_call(now)?;
        }
        pen.charge(now);
        match (role, &mut pen.team) {
            (Role::Work | Role::Parallel, _) => {}
            (Role::Mpi(class), _) => pen.begin_call(region, class),
            (Role::Immediate, _) => pen.begin_call(region, Class::Plain),
            (Role::Edge(_), _) => pen.begin_call(region, Class::Edge),
            (Role::Barrier, _) => pen.begin_call(region, Class::Plain),
            (Role::ForkJoin, Some(team)) => team.nested += 1,
            (Role::ForkJoin, None) => pen.fork = Some((pen.end_call(now)?, pen.open.len())),
        }
        pen.in_mpi = matches!(role, Role::Mpi(_) | Role::Immediate | Role::Edge(_)).into();
        pen.open.push(name);
        pen.current = region;
        Ok(())
    }

    fn join_team(&mut self, pen: &mut Pen, team: NameId, now: u64) -> Result<()> {
        pen.team = Some(Team { name: team, depth: pen.open.len(), nested: 0, barriers: 0 });
        if let Some((forked, _)) = pen.fork {
            return if pen.call.is_some() {
                pen.end_call(now).map(drop)
            } else {
                self.cue(pen, forked, Cue::Fork { team })
            };
        }
        if !pen.script.outline.is_worker
            && pen.script.outline.end == pen.script.outline.start
            && pen.polls.is_none()
            && pen.open.is_empty()
        {
            // Its core has been idle since the process began.
            pen.touched.drain(..).for_each(|region| pen.work[region as usize] = 0);
            pen.script.outline.start = self.trace.processes[pen.thread.process].start.min(now);
            pen.since = pen.script.outline.start;
            pen.begin_call(team, Class::Idle);
        }
        pen.script.outline.is_worker = true;
        self.reach_closing_barrier(pen, now)?;
        self.cue(pen, now, Cue::Start { team })
    }

    /// Only now is it known when the thread had run its last task.
    fn reach_closing_barrier(&mut self, pen: &mut Pen, now: u64) -> Result<Option<NameId>> {
        let (entry, closing) = (pen.end_call(now)?, pen.closing.take());
        closing.map_or(Ok(()), |team| self.cue(pen, entry, Cue::Reach { team, barrier: CLOSING }))?;
        Ok(closing)
    }

    #[inline(always)]
    fn end(&mut self, pen: &mut Pen, name: NameId, now: u64) -> Result<()> {
        pen.in_mpi = pen.in_mpi.saturating_sub(1);
        if pen.in_mpi > 0 {
            return Ok(());
        }
        pen.open.pop();
        match self.roles.list[name as usize].0 {
            Role::Work => pen.charge(now),
            Role::Mpi(_) if pen.shares.is_empty() => _ = pen.end_call(now)?,
            role => self.end_meeting(pen, role, now)?,
        }
        let (outer, region) = match pen.open.last() {
            Some(&outer) => self.roles.list[outer as usize],
            None => (Role::Work, if pen.is_paused { self.roles.paused } else { self.roles.outside }),
        };
        pen.current = region;
        match pen.closing {
            Some(team) if pen.open.is_empty() => pen.begin_call(team, Class::Idle),
            Some(_) if outer == Role::ForkJoin => pen.begin_call(region, Class::Plain),
            _ if outer == Role::Barrier => pen.begin_call(region, Class::Plain),
            _ => {}
        }
        Ok(())
    }

    fn end_meeting(&mut self, pen: &mut Pen, role: Role, now: u64) -> Result<()> {
        let depth = pen.open.len();
        match role {
            Role::Mpi(_) | Role::Immediate | Role::Edge(_) => {
                let (entry, is_immediate) = (pen.end_call(now)?, role == Role::Immediate);
                let edge = if let Role::Edge(series) = role { Some((series, false)) } else { None };
                let shares = pen.shares.drain(..).filter_map(|share| Some((share.communicator?, share.is_root)));
                shares.filter(|_| edge.is_none()).chain(edge).try_for_each(|(series, is_root)| {
                    Cue::Arrive { series, is_root, is_immediate, exit: now }.add_to(
                        &mut self.cues,
                        entry,
                        pen.thread.index,
                    )
                })
            }
            Role::Barrier => {
                let entry = pen.end_call(now)?;
                let Some(own) = pen.team.as_mut().filter(|team| team.nested == 0) else { return Ok(()) };
                own.barriers += 1;
                let (team, barrier) = (own.name, own.barriers);
                self.cue(pen, entry, Cue::Reach { team, barrier })?;
                pen.fork.map_or(Ok(()), |_| self.cue(pen, now, Cue::Release { team, barrier }))
            }
            Role::ForkJoin if pen.fork.take_if(|(_, outside)| *outside == depth).is_some() => {
                let team = self.reach_closing_barrier(pen, now)?;
                team.map_or(Ok(()), |team| self.cue(pen, now, Cue::Release { team, barrier: CLOSING }))
            }
            Role::ForkJoin | Role::Parallel | Role::Work => {
                if let Some(team) = pen.team.as_mut().filter(|_| role == Role::ForkJoin) {
                    team.nested = team.nested.saturating_sub(1);
                }
                pen.closing = pen.team.take_if(|team| team.depth == depth).map(|team| team.name);
                pen.charge(now);
                Ok(())
            }
        }
    }
}

impl Consumer for Scribe<'_> {
    type State = Pen;
    const WANTS_MESSAGES: bool = false;

    fn enter(&mut self, thread: &Thread) -> Result<Pen> {
        let mut work = std::mem::take(&mut self.spare);
        work.resize(self.roles.regions(), 0);
        let (open, touched, call, polls, shares, fork, team, closing) = Default::default();
        Ok(Pen {
            thread: *thread,
            script: Script::new(self.trace, thread.start),
            open,
            current: self.roles.outside,
            since: thread.start,
            is_paused: false,
            work,
            touched,
            call,
            in_mpi: 0,
            polls,
            shares,
            fork,
            team,
            closing,
        })
    }

    fn batch(&mut self, pen: &mut Pen, events: &[Event]) -> Result<()> {
        for event in events {
            let now = event.time.max(pen.since);
            match event.what {
                What::Begin(name) | What::Complete { name, .. } => self.begin(pen, name, now)?,
                What::End(name, _) => self.end(pen, name, now)?,
                What::Collective(share) => pen.shares.push(share),
                What::Pause | What::Resume => {
                    pen.is_paused = event.what == What::Pause;
                    if pen.open.is_empty() && pen.call.is_none() {
                        pen.charge(now);
                        pen.current = if pen.is_paused { self.roles.paused } else { self.roles.outside };
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn leave(&mut self, mut pen: Pen) -> Result<()> {
        let (end, process) = (pen.thread.end.max(pen.since), &self.trace.processes[pen.thread.process]);
        let team = self.reach_closing_barrier(&mut pen, end)?;
        // Where the timeline stops early, nothing tells what the worker did afterwards.
        if let Some(team) = team.filter(|_| process.totals.is_none() && process.first_gap.is_none()) {
            self.cue(&pen, end, Cue::Retire { team })?;
        }
        self.spare = pen.work;
        self.scripts.push((pen.thread.index, pen.script));
        Ok(())
    }
}
