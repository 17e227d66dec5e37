//! Makes one trace out of the indices of a run's databases: one clock, one set of names, a task for each process.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use indexmap::IndexMap;
use kymo_format::owner::Liveness;
use kymo_format::record::Header;
use kymo_format::totals::Sums;
use rayon::prelude::*;

use super::clock::{Clock, Readings, wall_offset};
use super::definitions::{Definitions, Naming};
use super::gather::gather;
use super::index::{Index, ThreadIndex};
use super::source::{RecordedProcess, Recording};
use crate::cast::NewThread;
use crate::given::GivenTracks;
use crate::{Closing, Communicator, Ending, Identity, NameId, Process, Result, Totals, Trace};

/// The id by which every process knows the world.
const WORLD: u32 = 1;

/// Fills an empty trace. `indices` are in the order in which their processes started.
pub fn assemble(trace: &mut Trace, indices: Vec<Index>, definitions: Definitions) -> Result<()> {
    let (clocks, started_ns) = clocks(&indices);
    let endings = endings(&indices);
    let (tasks, ranks) = tasks(&indices);
    (trace.run.started_ns, trace.ranks) = (started_ns, ranks);
    let mut ordered: Vec<_> = tasks.into_iter().zip(indices.into_iter().zip(clocks).zip(endings)).collect();
    ordered.sort_by_key(|(task, _)| *task);

    let mut naming = definitions.into_naming();
    let local_names: Vec<_> = ordered.iter_mut().map(|(_, ((index, _), _))| name_ids(index, &mut naming)).collect();
    trace.names = naming.finish();
    let worlds = ordered.iter().filter_map(|(_, ((index, _), _))| index.communicators.get(&WORLD));
    let mut communicators: IndexMap<_, _> = worlds.take(1).cloned().collect();
    let mut members = Vec::new();
    for ((task, ((index, clock), ending)), names) in ordered.into_iter().zip(local_names) {
        members.push(take_in(trace, index, clock, (task, ending), names, &mut communicators));
    }
    trace.communicators = communicators.into_values().collect();

    let others = Mutex::new(GivenTracks::new(&trace.scratch));
    let gather = |(recording, process, threads): &mut (_, _, _)| gather(trace, recording, process, threads, &others);
    let counters: Vec<_> = members.par_iter_mut().map(gather).collect::<Result<_>>()?;
    for (name, range) in counters.into_iter().flatten() {
        trace.names[name as usize].counter.get_or_insert_default().merge(range);
    }
    for (recording, process, threads) in members {
        trace.add_process(process, threads, |timelines| RecordedProcess(recording, timelines));
    }
    others.into_inner().unwrap_or_else(PoisonError::into_inner).add_to(trace, 0, false)
}

/// Puts what an index knows into the trace's terms.
fn take_in(
    trace: &mut Trace,
    mut index: Index,
    clock: Arc<Clock>,
    (task, ending): (u32, Ending),
    names: Vec<NameId>,
    communicators: &mut IndexMap<u64, Communicator>,
) -> (Recording, Process, Vec<NewThread>) {
    let known = |local: u32| names.get(local as usize).copied().filter(|&name| name != NameId::MAX);
    for (name, file, line) in
        index.locations.drain(..).filter_map(|(name, file, line)| Some((known(name)?, file, line)))
    {
        trace.names[name as usize].location.get_or_insert((file, line));
    }
    trace.files.push(index.database.path.clone());
    trace.files.append(&mut index.leftover_files);
    let process =
        describe(&mut index, &clock, task, ending, |local| known(local).unwrap_or_else(|| trace.unknown_name()));
    let communicators = index.communicators.into_iter().map(|(local, (key, groups))| {
        let peers = groups.remote.as_ref().unwrap_or(&groups.members).clone();
        let entry = communicators.entry(key);
        let global = entry.index() as u32;
        entry.or_insert(groups);
        (local, (global, peers))
    });
    let mut recorded: Vec<_> = index.threads.into_values().collect();
    recorded.sort_by_key(|thread| thread.tid != process.pid);
    let threads = (0..).zip(&recorded).map(|(number, thread)| new_thread(thread, number, &clock, &process)).collect();
    let pieces = recorded.into_iter().map(|thread| thread.pieces).collect();
    (
        Recording { database: index.database, clock, names, communicators: communicators.collect(), pieces },
        process,
        threads,
    )
}

/// Each process's clock, and the wall time at which the trace's is 0.
fn clocks(indices: &[Index]) -> (Vec<Arc<Clock>>, u64) {
    fn node(header: &Header) -> (&str, &str) {
        (&header.clock_domain, if header.owner.boot_id.is_empty() { &header.host } else { "" })
    }
    let headers = || indices.iter().map(|index| &*index.database.header);
    let (mut offsets, mut sharers) = (HashMap::new(), HashMap::<_, Vec<&Readings>>::new());
    for (header, index) in headers().zip(indices) {
        offsets.entry(node(header)).or_insert(wall_offset(header.origin));
        sharers.entry((node(header), &header.clock)).or_default().push(&index.readings);
    }
    let origins = headers().map(|header| i128::from(header.origin.monotonic_ns) + offsets[&node(header)]);
    let zero = origins.min().unwrap_or(0);
    let clock = |(key, readings): (&(_, _), &Vec<&Readings>)| {
        (*key, Arc::new(Clock::new(&Readings::merged(readings.iter().copied()), offsets[&key.0] - zero)))
    };
    let clocks: HashMap<_, _> = sharers.iter().map(clock).collect();
    let of_each = headers().map(|header| clocks[&(node(header), &header.clock)].clone());
    (of_each.collect(), zero.clamp(0, i64::MAX.into()) as u64)
}

fn endings(indices: &[Index]) -> Vec<Ending> {
    let owners = || indices.iter().map(|index| &index.database.header.owner);
    let last_image: HashMap<_, _> = owners().zip(0..).collect();
    let ending = |(number, index): (usize, &Index)| {
        let owner = &index.database.header.owner;
        let was_replaced = owner.start_time != 0 && last_image[owner] != number;
        let left_mpi_running = index.database.rank.is_some() && index.called_init && !index.called_finalize;
        match index.liveness {
            // `MPI_Abort` and fatal errors leave through `exit`.
            _ if index.has_ended && left_mpi_running && !was_replaced => Ending::Aborted,
            _ if index.has_ended || was_replaced => Ending::Clean,
            _ if index.died_ns.is_some() => Ending::Killed,
            Liveness::Live => Ending::Running,
            Liveness::Dead => Ending::Killed,
            Liveness::Unknown => Ending::Unknown,
        }
    };
    indices.iter().enumerate().map(ending).collect()
}

/// Each process's task, and the job's size. A rank is the process that MPI called so, or else the first launched as it.
fn tasks(indices: &[Index]) -> (Vec<u32>, u32) {
    let databases = || indices.iter().map(|index| &index.database).enumerate();
    let by_mpi = databases().filter_map(|(number, database)| Some((number, database.rank?)));
    let by_launcher = databases().filter_map(|(number, database)| Some((number, database.header.launched_as?)));
    let (mut tasks, mut taken, mut job_size, mut ranks) = (vec![None; indices.len()], HashSet::new(), None, 0);
    for (number, claim) in by_mpi.chain(by_launcher) {
        let is_of_this_job = [claim.size, 0].contains(job_size.get_or_insert(claim.size)) || claim.size == 0;
        if is_of_this_job && tasks[number].is_none() && taken.insert(claim.rank) {
            tasks[number] = Some(claim.rank);
            ranks = claim.size.max(claim.rank + 1).max(ranks);
        }
    }
    let mut others = ranks..;
    (tasks.into_iter().filter_map(|task| task.or_else(|| others.next())).collect(), ranks)
}

/// The trace's id for each of the process's, or `NameId::MAX` for one that has no definition.
fn name_ids(index: &mut Index, naming: &mut Naming) -> Vec<NameId> {
    let mut names = std::mem::take(&mut index.names);
    // Ids are dense and each takes a record, so a larger one is false and must not decide the table's size.
    let plausible = index.database.length / 16 + names.len() as u64;
    names.retain(|&(local, _)| u64::from(local) <= plausible);
    names.sort_unstable();
    let mut ids = vec![NameId::MAX; names.last().map_or(0, |&(local, _)| local as usize + 1)];
    names.into_iter().for_each(|(local, number)| ids[local as usize] = naming.id(number));
    ids
}

fn describe(index: &mut Index, clock: &Clock, task: u32, ending: Ending, id: impl Fn(u32) -> NameId) -> Process {
    let header = &index.database.header;
    let start = clock.time(if header.forked { header.started.ticks } else { header.origin.ticks });
    let mut end = clock.time(index.last_ticks).max(start);
    if ending == Ending::Running {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as i128;
        end = end.max(clock.monotonic((now - wall_offset(header.started)).max(0) as u64));
    }
    if let (Ending::Killed, Some(died_ns)) = (ending, index.died_ns) {
        end = end.max(clock.monotonic(died_ns));
    }
    let totals = index.totals.take().map(|totals| Totals {
        timeline_until: clock.time(totals.since_ticks),
        until: clock.time(totals.until.ticks),
        omitted_events: totals.omitted,
        threads: totals.threads,
        thread_time: totals.thread_ns,
        open: (totals.open.iter())
            .map(|(thread, depth, names)| (thread.saturating_sub(1), *depth, names.iter().copied().map(&id).collect()))
            .collect(),
        regions: (totals.regions.iter())
            .map(|&(name, calls, inclusive, exclusive)| (id(name), Sums { calls, inclusive, exclusive }))
            .collect(),
    });
    let lost = index.threads.values().map(|thread| thread.lost).chain([index.lost_without_ring, index.lost_to_damage]);
    Process {
        task,
        identity: Identity::default(),
        host: header.host.clone(),
        pid: header.owner.pid,
        command: header.command.clone(),
        clock: header.clock.clone(),
        start,
        end,
        ending,
        threads: 0..0,
        pauses: pauses(std::mem::take(&mut index.switches), clock, end),
        events: index.events,
        lost_events: lost.fold(0, u64::saturating_add),
        first_gap: index.first_gap_ticks.map(|ticks| clock.time(ticks)),
        tail_may_be_missing: !matches!(ending, Ending::Clean | Ending::Aborted) && !index.has_rings,
        recording_failed: index.has_failed,
        damage: std::mem::take(&mut index.damage),
        notes: std::mem::take(&mut index.notes),
        totals,
    }
}

fn pauses(mut switches: Vec<(u64, bool)>, clock: &Clock, end: u64) -> Vec<Range<u64>> {
    switches.sort_by_key(|(ticks, _)| *ticks);
    switches.dedup_by_key(|(_, pauses)| *pauses);
    // A forked child can be paused from birth.
    let from_birth = switches.first().filter(|(_, pauses)| !pauses).map(|_| 0);
    let times: Vec<u64> = from_birth.into_iter().chain(switches.iter().map(|&(ticks, _)| clock.time(ticks))).collect();
    times.chunks(2).map(|pause| pause[0]..pause.get(1).copied().unwrap_or(end)).collect()
}

fn new_thread(thread: &ThreadIndex, number: u32, clock: &Clock, process: &Process) -> NewThread {
    let first = thread.first_ticks.map_or(process.start, |ticks| clock.time(ticks));
    let start = if number == 0 { first.min(process.start) } else { first };
    let last = clock.time(thread.last_ticks).max(start);
    let stops_early = process.recording_failed || process.totals.is_some() || thread.lost > thread.lost_in_gaps;
    let (until, closing) = match process.ending {
        _ if thread.has_ended => (last, Closing::Unended),
        _ if stops_early => (last, Closing::Lost),
        Ending::Clean => (process.end.max(last), Closing::Unended),
        _ => (process.end.max(last), Closing::Interrupted),
    };
    NewThread {
        tid: thread.tid,
        identity: Identity::default(),
        life: Some((start, until)),
        closing,
        loose: Default::default(),
    }
}
