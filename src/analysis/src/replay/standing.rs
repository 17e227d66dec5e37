//! Which tasks are the ranks of the job.

use std::collections::HashSet;
use std::ops::Range;

use kymo_trace::Result;
use kymo_trace::paraver::Records;
use kymo_trace::paraver::numbers::event;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Rank,
    /// A rank that left no trace.
    Missing,
    /// A process of an MPI job that is in no communicator and never uses MPI, such as a rank's child.
    Bystander,
}

fn uses_mpi(records: &Records, team: Range<usize>) -> Result<bool> {
    for thread in team {
        if records.ends(thread)?.peek()?.is_some() {
            return Ok(true);
        }
        let mut lines = records.lines(thread);
        while let Some(line) = lines.take()? {
            if line.pairs.iter().any(|(kind, _)| (event::POINT_TO_POINT..=event::MPI_IO).contains(kind)) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// By task. It asks only the records, so that a trace and its `.prv` agree.
pub fn standings(records: &Records) -> Result<Vec<Standing>> {
    let groups = records.header.communicators.iter();
    let members: HashSet<_> =
        groups.flat_map(|group| group.tasks.iter().map(|&task| (group.application, task))).collect();
    let jobs: HashSet<_> = members.iter().map(|&(application, _)| application).collect();
    let of_task = |team: Range<usize>| {
        let first = records.objects[team.start];
        let is_outside = jobs.contains(&first.application) && !members.contains(&(first.application, first.task));
        Ok(match records.has_any(team.clone()) {
            false => Standing::Missing,
            true if is_outside && !uses_mpi(records, team)? => Standing::Bystander,
            true => Standing::Rank,
        })
    };
    records.tasks().into_iter().map(of_task).collect()
}
