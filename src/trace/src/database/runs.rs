//! Tells apart the runs whose databases share a directory.
//!
//! A run's key can recur, and one `kymo run` can hold several jobs. So ranks are grouped by key and job, and a rank
//! that is met twice starts a new run. Every other process then joins the run that it is closest to.

use std::collections::{HashMap, HashSet};

use kymo_format::owner::Owner;
use kymo_format::record::{Header, Rank};

use super::survey::Database;
use crate::Run;

pub struct Group {
    pub run: Run,
    /// In the order in which their processes started.
    pub databases: Vec<Database>,
}

#[derive(Default)]
struct Forming {
    members: Vec<usize>,
    /// Each with the pid and start time of the process that was launched as it, where others may share the rank.
    ranks: HashMap<u32, Option<(u32, u64)>>,
    /// Whether MPI gave the ranks, rather than the launcher's environment.
    uses_mpi: bool,
}

struct Splitter<'a> {
    databases: &'a [Database],
    runs: Vec<Forming>,
    by_key: HashMap<&'a str, Vec<usize>>,
    by_owner: HashMap<Owner, (usize, &'a Header)>,
}

/// The runs, oldest first.
pub fn split(mut databases: Vec<Database>) -> Vec<Group> {
    // Of two copies of one database, the longer is kept.
    databases.sort_by_key(|database| (database.header.started.wall_ns, database.header.owner.pid, !database.length));
    databases.dedup_by(|copy, kept| copy.header == kept.header);
    let mut splitter =
        Splitter { databases: &databases, runs: Vec::new(), by_key: HashMap::new(), by_owner: HashMap::new() };
    for (index, database) in databases.iter().enumerate() {
        if let Some(rank) = database.rank {
            splitter.add_rank(index, rank, true);
        }
    }
    for (index, _) in databases.iter().enumerate().filter(|(_, database)| database.rank.is_none()) {
        splitter.add_other(index);
    }
    let mut runs: Vec<Vec<usize>> = splitter.runs.into_iter().map(|run| run.members).collect();
    let leaders: HashSet<usize> = runs.iter().map(|members| members[0]).collect();
    runs.iter_mut().for_each(|members| members.sort_unstable());
    runs.sort_unstable();

    let mut occurrences = HashMap::new();
    let mut databases: Vec<_> = databases.into_iter().map(Some).collect();
    let group = |members: Vec<usize>| {
        let leader = members.iter().position(|member| leaders.contains(member)).unwrap_or(0);
        let databases: Vec<Database> = members.iter().filter_map(|&member| databases[member].take()).collect();
        let Header { run: key, command, origin, .. } = &*databases[leader].header;
        let occurrence: &mut u32 = occurrences.entry(key.clone()).or_default();
        *occurrence += 1;
        let id = if *occurrence == 1 { key.clone() } else { format!("{key}.{occurrence}") };
        Group { run: Run { id, started_ns: origin.wall_ns, command: command.clone() }, databases }
    };
    runs.into_iter().map(group).collect()
}

impl<'a> Splitter<'a> {
    fn leader(&self, run: usize) -> &'a Database {
        &self.databases[self.runs[run].members[0]]
    }

    fn with_key(&self, header: &Header) -> impl DoubleEndedIterator<Item = usize> {
        self.by_key.get(header.run.as_str()).into_iter().flatten().copied()
    }

    fn add_rank(&mut self, index: usize, rank: Rank, uses_mpi: bool) {
        let header = &self.databases[index].header;
        let is_same_job = |&run: &usize| {
            let leader = self.leader(run);
            let size = leader.rank.or(leader.header.launched_as).map(|leader| leader.size);
            (&leader.header.job, size, self.runs[run].uses_mpi) == (&header.job, Some(rank.size), uses_mpi)
        };
        let current = self.with_key(header).rfind(is_same_job);
        let mut line =
            [(header.owner.pid, header.owner.start_time)].into_iter().chain(header.ancestors.iter().copied());
        let launched = line.find(|&(pid, _)| Some(pid) == header.launched_pid && !uses_mpi);
        let fits =
            |&run: &usize| self.runs[run].ranks.get(&rank.rank).is_none_or(|met| met.is_some() && *met == launched);
        let run = self.join(current.filter(fits), index);
        self.runs[run].ranks.insert(rank.rank, launched);
        self.runs[run].uses_mpi = uses_mpi;
    }

    fn add_other(&mut self, index: usize) {
        let header = &self.databases[index].header;
        let closest = |test: &dyn Fn(usize) -> bool| {
            let distance = |&run: &usize| self.leader(run).header.started.wall_ns.abs_diff(header.started.wall_ns);
            self.with_key(header).filter(|&run| test(run)).min_by_key(distance)
        };
        let own_mpi_job = || closest(&|run| self.runs[run].uses_mpi && self.leader(run).header.job == header.job);
        match (self.of_relative(header).or_else(own_mpi_job), header.launched_as) {
            (None, Some(rank)) => self.add_rank(index, rank, false),
            (run, _) => _ = self.join(run.or_else(|| closest(&|_| true)), index),
        }
    }

    /// The run of the same process before or after an `exec`, or else of the nearest ancestor in the same job.
    fn of_relative(&self, header: &Header) -> Option<usize> {
        let own = (header.owner.pid, header.owner.start_time);
        [own].iter().chain(&header.ancestors).find_map(|&(pid, start_time)| {
            let (run, relative) = self.by_owner.get(&Owner { pid, start_time, ..header.owner.clone() })?;
            (start_time != 0 && (&relative.job, relative.launched_as) == (&header.job, header.launched_as))
                .then_some(*run)
        })
    }

    /// Adds a database to a run, or to a new one.
    fn join(&mut self, run: Option<usize>, index: usize) -> usize {
        let header = &*self.databases[index].header;
        let run = run.unwrap_or_else(|| {
            self.by_key.entry(&header.run).or_default().push(self.runs.len());
            self.runs.push(Forming::default());
            self.runs.len() - 1
        });
        self.runs[run].members.push(index);
        self.by_owner.insert(header.owner.clone(), (run, header));
        run
    }
}
