//! Which threads share a row of the timeline. Unless they are too many, each has its own.

use std::ops::Range;

use kymo_trace::{Process, Trace};

use super::vocabulary::clipped;

pub struct Rows {
    /// Each row's part of [`Trace::threads`].
    pub threads: Vec<Range<usize>>,
}

impl Rows {
    /// Too many threads become each process's first and its others, and too many processes become groups.
    pub fn of(trace: &Trace, most: usize) -> Self {
        let teams = || trace.processes.iter().map(|process| process.threads.clone());
        let split = || teams().flat_map(|team| [team.start..team.end.min(team.start + 1), team.start + 1..team.end]);
        let of_group = |group: &[Process]| group[0].threads.start..group[group.len() - 1].threads.end;
        let mut threads: Vec<_> = match () {
            () if trace.threads.len() <= most => (0..trace.threads.len()).map(|index| index..index + 1).collect(),
            () if split().filter(|row| !row.is_empty()).count() <= most => split().collect(),
            () => trace.processes.chunks(trace.processes.len().div_ceil(most)).map(of_group).collect(),
        };
        threads.retain(|row| !row.is_empty());
        Self { threads }
    }

    pub fn of_thread(&self, thread: usize) -> usize {
        self.threads.partition_point(|row| row.end <= thread)
    }

    pub fn is_alone(&self, thread: usize) -> bool {
        self.threads[self.of_thread(thread)].len() == 1
    }
}

/// What some threads are called, apart from the numbers of their tasks.
pub fn describe(trace: &Trace, threads: &Range<usize>) -> String {
    let (first, last) = (&trace.threads[threads.start], &trace.threads[threads.end - 1]);
    let process = &trace.processes[first.process];
    if first.process != last.process {
        return String::new();
    }
    let own = match trace.thread_identities[first.index].name() {
        _ if threads.len() > 1 => Some(format!("threads {}-{}", first.number, last.number)),
        None if process.threads.len() > 1 => Some(format!("thread {}", first.number)),
        name => name,
    };
    clipped(&process.identity.name().into_iter().chain(own).collect::<Vec<_>>().join(" · ")).into()
}
