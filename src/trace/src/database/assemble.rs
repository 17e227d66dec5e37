//! Makes one trace out of the indices of a run's databases: one clock, one set of names, a task for each process.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use indexmap::IndexMap;
use kymo_format::owner::Liveness;
use kymo_format::record::WORLD;
use rayon::prelude::*;

use super::align::align;
use super::clock::{Clock, wall_offset};
use super::definitions::{Definitions, Naming};
use super::gather::gather;
use super::index::Index;
use super::member::Member;
use super::nodes;
use super::samples::Owner;
use super::source::{RecordedProcess, Recording};
use super::stacks::{Merger, StackIds};
use crate::cast::NewThread;
use crate::given::GivenTracks;
use crate::{Communicator, Ending, NameId, Process, Result, Trace};

/// Fills an empty trace. `indices` are in the order in which their processes started.
pub fn assemble(trace: &mut Trace, indices: Vec<Index>, definitions: Definitions) -> Result<()> {
    let (indices, mut bystanders) = set_aside_bystanders(indices);
    let has_timeline = indices.iter().any(Index::has_events);
    let (clocks, started_ns) = nodes::clocks(&indices);
    let endings = endings(&indices);
    let (tasks, ranks) = tasks(&indices);
    (trace.run.started_ns, trace.ranks) = (started_ns, ranks);
    let mut ordered: Vec<_> = tasks.into_iter().zip(indices.into_iter().zip(clocks).zip(endings)).collect();
    ordered.sort_by_key(|(task, _)| *task);

    trace.measurement = ordered.iter_mut().find_map(|(_, ((index, _), _))| index.measurement.take());
    let mut merger = Merger::default();
    let all = ordered.iter_mut().map(|(_, ((index, _), _))| index).chain(&mut bystanders);
    let mut stacks = all.map(|index| merger.add(std::mem::take(&mut index.stacks))).collect::<Vec<_>>().into_iter();
    merger.finish(trace, &definitions);
    let mut naming = definitions.into_naming();
    naming.remarks.retain(|remark| !trace.remarks.contains(remark));
    trace.remarks.append(&mut naming.remarks);
    let local_names: Vec<_> = ordered.iter_mut().map(|(_, ((index, _), _))| name_ids(index, &mut naming)).collect();
    trace.names = naming.finish();
    let worlds = ordered.iter().filter_map(|(_, ((index, _), _))| index.communicators.get(&WORLD));
    let mut communicators: IndexMap<_, _> = worlds.take(1).cloned().collect();
    let mut members = Vec::new();
    for ((task, ((index, clock), ending)), names) in ordered.into_iter().zip(local_names) {
        members.push(take_in(trace, index, clock, (task, ending), names, &mut communicators));
    }
    trace.communicators = communicators.into_values().collect();
    align_nodes(trace, &mut members)?;

    let describe = |member: Member| {
        let (process, mut threads) = member.describe(trace);
        threads.extend(member.threads_without_events(&process, has_timeline));
        (member, process, threads)
    };
    let mut members: Vec<_> = members.into_iter().map(describe).collect();
    let others = Mutex::new(GivenTracks::new(&trace.scratch));
    let gather =
        |(member, process, threads): &mut (Member, _, _)| gather(trace, &member.recording, process, threads, &others);
    let counters: Vec<_> = members.par_iter_mut().map(gather).collect::<Result<_>>()?;
    for (name, range) in counters.into_iter().flatten() {
        trace.names[name as usize].counter.get_or_insert_default().merge(range);
    }
    for ((member, process, threads), stacks) in members.into_iter().zip(&mut stacks) {
        add_member(trace, member, process, threads, stacks);
    }
    for (mut index, stacks) in bystanders.into_iter().zip(stacks) {
        trace.files.extend(index.leftover_files.drain(..).chain([index.database.path.clone()]));
        let offset = wall_offset(index.database.header.origin) - i128::from(trace.run.started_ns);
        let clock = Arc::new(Clock::new(&index.readings, offset));
        trace.samples.add_database(index, clock, stacks, None);
    }
    others.into_inner().unwrap_or_else(PoisonError::into_inner).add_to(trace, 0, false)
}

/// Launchers and shells are sampled too. Beside processes with events they are none of the trace's, unless they are ranks.
fn set_aside_bystanders(indices: Vec<Index>) -> (Vec<Index>, Vec<Index>) {
    let rank = |index: &Index| index.database.rank.or(index.database.header.launched_as).map(|own| own.rank);
    let taken: HashSet<_> = indices.iter().filter(|index| !index.has_only_samples()).map(rank).collect();
    let is_job = indices.iter().any(|index| rank(index).is_some());
    indices.into_iter().partition(|index| {
        !index.has_only_samples() || !taken.contains(&rank(index)) && (rank(index).is_some() || !is_job)
    })
}

fn add_member(trace: &mut Trace, member: Member, mut process: Process, threads: Vec<NewThread>, stacks: StackIds) {
    let Member { mut index, recording, threads: ids, .. } = member;
    process.memory = index.memory.take();
    let of_heap = process.memory.iter_mut().flat_map(|memory| &mut memory.heap).flat_map(|heap| &mut heap.stacks);
    of_heap.for_each(|(stack, _)| *stack = stacks.get(*stack));
    let (first, clock) = (trace.threads.len(), recording.clock.clone());
    let by_tid = threads.iter().map(|thread| thread.tid).zip(first..).collect();
    trace.add_process(process, threads, |timelines| RecordedProcess(recording, timelines));
    let process = trace.processes.len() - 1;
    let (totals, by_id) = (trace.processes[process].totals.as_ref(), ids.into_iter().zip(first..).collect());
    trace.samples.add_database(index, clock, stacks, Some(Owner { process, totals, by_id, by_tid }));
}

/// Puts an index's names, communicators and files into the trace's terms.
fn take_in(
    trace: &mut Trace,
    mut index: Index,
    clock: Arc<Clock>,
    (task, ending): (u32, Ending),
    names: Vec<NameId>,
    communicators: &mut IndexMap<u64, Communicator>,
) -> Member {
    let known = |local: u32| names.get(local as usize).copied().filter(|&name| name != NameId::MAX);
    for (name, file, line) in
        index.locations.drain(..).filter_map(|(name, file, line)| Some((known(name)?, file, line)))
    {
        trace.names[name as usize].location.get_or_insert((file, line));
    }
    index
        .throttled
        .iter()
        .filter_map(|&name| known(name))
        .for_each(|name| trace.names[name as usize].is_throttled = true);
    trace.files.push(index.database.path.clone());
    trace.files.append(&mut index.leftover_files);
    let communicators = std::mem::take(&mut index.communicators).into_iter().map(|(local, (key, groups))| {
        let peers = groups.remote.as_ref().unwrap_or(&groups.members).clone();
        let entry = communicators.entry(key);
        let global = entry.index() as u32;
        entry.or_insert(groups);
        (local, (global, peers))
    });
    let communicators = communicators.collect();
    let mut recorded: Vec<_> = index.threads.iter_mut().collect();
    recorded.sort_by_key(|(_, thread)| thread.tid != index.database.header.owner.pid);
    let (threads, pieces) = recorded.into_iter().map(|(id, thread)| (*id, std::mem::take(&mut thread.pieces))).unzip();
    let gauges = std::mem::take(&mut index.gauges);
    let recording = Recording { database: index.database.clone(), clock, names, communicators, pieces, gauges };
    Member { index, recording, task, ending, threads }
}

/// Reads the trace once as its nodes' wall clocks have it, and corrects the members' clocks by what that shows.
fn align_nodes(trace: &mut Trace, members: &mut [Member]) -> Result<()> {
    let nodes = nodes::numbers(members.iter().map(|member| &*member.index.database.header));
    let mut in_use = members.iter().zip(&nodes).filter(|(member, _)| !member.threads.is_empty()).map(|(_, node)| node);
    if in_use.next().is_none_or(|first| in_use.all(|node| node == first)) {
        return Ok(());
    }
    for member in &*members {
        let (process, threads) = member.describe(trace);
        trace.add_process(process, threads, |timelines| RecordedProcess(member.recording.clone(), timelines));
    }
    let (curves, alignment) = align(trace, &nodes)?;
    (trace.processes, trace.threads, trace.thread_identities, trace.parts, trace.duration) = Default::default();
    trace.thread_affinities.clear();

    let clocks = members.iter_mut().map(|member| (&*member.index.database.header, &mut member.recording.clock));
    let zero = nodes::correct(clocks.collect(), &nodes, &curves);
    trace.run.started_ns = trace.run.started_ns.saturating_add_signed(zero).min(i64::MAX as u64);
    trace.alignment = Some(alignment);
    Ok(())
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
