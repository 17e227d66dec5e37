//! A `.prv`'s first line, and the communicators that follow it.

use std::fmt;

use jiff::Timestamp;

use super::{Layout, Task};
use crate::{LAST_TIME, Trace};

/// Ten times the largest traces that are made.
const MAX_THREADS: u64 = 1 << 20;
pub const MAGIC: &str = "#Paraver";

/// Applications, tasks, threads, nodes and CPUs count from 1.
#[derive(Clone, Debug, Default)]
pub struct Header {
    /// The date, as free text.
    pub captured: String,
    pub duration: u64,
    /// Each node's number of CPUs. There may be none.
    pub nodes: Vec<u32>,
    pub applications: Vec<Vec<Task>>,
    pub communicators: Vec<Group>,
    /// The application, the id, and for each side its communicator and its leader.
    pub intercommunicators: Vec<[u32; 6]>,
    /// The first few, without their `#`.
    pub comments: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    pub application: u32,
    pub id: u32,
    pub tasks: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Object {
    pub application: u32,
    pub task: u32,
    pub thread: u32,
}

impl fmt::Display for Object {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "THREAD {}.{}.{}", self.application, self.task, self.thread)
    }
}

/// What is left of the line.
struct Rest<'a>(&'a str);

impl<'a> Rest<'a> {
    fn skip(&mut self, sign: char) -> bool {
        self.0.trim_start().strip_prefix(sign).map(|rest| self.0 = rest).is_some()
    }

    fn word(&mut self, is_part: fn(char) -> bool) -> &'a str {
        let text = self.0.trim_start();
        let word;
        (word, self.0) = text.split_at(text.find(|letter| !is_part(letter)).unwrap_or(text.len()));
        word
    }

    fn number<T: std::str::FromStr>(&mut self, what: &str) -> Result<T, String> {
        self.word(|letter| letter.is_ascii_digit()).parse().map_err(|_| format!("the header lacks {what}"))
    }

    fn expect(&mut self, sign: char, after: &str) -> Result<(), String> {
        self.skip(sign).then_some(()).ok_or_else(|| format!("the header lacks `{sign}` after {after}"))
    }

    /// After its opening bracket.
    fn list<T>(&mut self, what: &str, count: u64, item: fn(&mut Self) -> Result<T, String>) -> Result<Vec<T>, String> {
        let mut items = Vec::new();
        while !self.skip(')') {
            items.push(item(self)?);
            self.skip(',');
        }
        let listed = items.len();
        (listed as u64 == count).then_some(items).ok_or(format!("the header has {count} {what}, but lists {listed}"))
    }

    fn task(&mut self) -> Result<Task, String> {
        let threads = self.number("a task's threads")?;
        self.expect(':', "a task's threads")?;
        let node = self.number("a task's node")?;
        (threads > 0).then_some(Task { threads, node }).ok_or("the header has a task without threads".into())
    }
}

impl Header {
    /// Reads what follows [`MAGIC`]. Also gives the nanoseconds in the file's unit of time.
    pub(super) fn parse(line: &str) -> Result<(Self, u64), String> {
        let date = line.trim_start().strip_prefix('(').and_then(|rest| rest.split_once(')'));
        let (captured, mut rest) =
            date.map(|(date, rest)| (date.into(), Rest(rest))).ok_or("the header lacks its date")?;
        rest.expect(':', "the date")?;
        let length: u64 = rest.number("the trace's length")?;
        let unit = match &*rest.word(|letter| letter == '_' || letter.is_alphabetic()).to_ascii_lowercase() {
            "_ns" => 1,
            "_ms" => 1_000_000,
            _ => 1000,
        };
        let duration = length.checked_mul(unit).filter(|&duration| duration <= LAST_TIME);
        let duration = duration.ok_or("the trace's length is past the limit of 146 years")?;
        rest.expect(':', "the trace's length")?;
        let count = rest.number("the number of nodes")?;
        let nodes = match rest.skip('(') {
            true => rest.list("nodes", count, |rest| rest.number("a node's CPUs"))?,
            false if count <= MAX_THREADS => vec![1; count as usize],
            false => return Err(format!("the header is past the limit of {MAX_THREADS} nodes")),
        };
        rest.expect(':', "the nodes")?;
        let mut applications = Vec::new();
        for _ in 0..rest.number::<u32>("the number of applications")? {
            _ = rest.skip(':') || rest.skip(',');
            let mut tasks = rest.number("an application's tasks")?;
            // Then that was the number of communicators of the application before.
            if !applications.is_empty() && (rest.skip(':') || rest.skip(',')) {
                tasks = rest.number("an application's tasks")?;
            }
            rest.expect('(', "the number of tasks")?;
            applications.push(rest.list("tasks", tasks, Rest::task)?);
        }
        if rest.skip(',') {
            rest.word(|letter| letter.is_ascii_digit());
        }
        match applications.iter().flatten().map(|task| u64::from(task.threads)).sum() {
            _ if !rest.0.trim().is_empty() => Err("the header goes on after its last application".into()),
            0 => Err("the header has no task".into()),
            1..=MAX_THREADS => Ok((Self { captured, duration, nodes, applications, ..Self::default() }, unit)),
            _ => Err(format!("the header is past the limit of {MAX_THREADS} threads")),
        }
    }

    pub fn of(trace: &Trace, layout: &Layout) -> Self {
        if let Some(records) = trace.paraver() {
            return records.header.clone();
        }
        // An inter-communicator is declared with both its sides, since both take part in its collectives.
        let group = |(id, communicator): (u32, &crate::Communicator)| {
            let members = [&communicator.members].into_iter().chain(&communicator.remote).flat_map(|side| side.iter());
            let ranks = members.filter_map(|rank| u32::try_from(rank).ok()).filter(|&rank| rank < trace.tasks());
            Group { application: 1, id, tasks: ranks.map(|rank| rank + 1).collect() }
        };
        let mut communicators: Vec<_> = (1..).zip(&trace.communicators).map(group).collect();
        // Dimemas fails without a world, even where there is no MPI.
        if communicators.is_empty() {
            communicators.push(Group { application: 1, id: 1, tasks: (1..=layout.tasks.len() as u32).collect() });
        }
        let started = Timestamp::from_nanosecond(trace.run.started_ns.into()).unwrap_or_default();
        Self {
            // PyPOP needs exactly one colon in it.
            captured: started.strftime("%d/%m/%Y at %H:%M").to_string(),
            duration: trace.duration,
            nodes: layout.nodes.iter().map(|node| node.cpus).collect(),
            applications: vec![layout.tasks.clone()],
            communicators,
            ..Self::default()
        }
    }

    pub fn objects(&self) -> Vec<Object> {
        let tasks = (1..).zip(&self.applications).flat_map(|(application, tasks)| {
            (1..).zip(tasks).map(move |(task, Task { threads, .. })| (application, task, *threads))
        });
        let team = |(application, task, threads)| (1..=threads).map(move |thread| Object { application, task, thread });
        tasks.flat_map(team).collect()
    }

    /// For each application, how many tasks come before its first.
    pub fn task_offsets(&self) -> Vec<usize> {
        self.applications.iter().scan(0, |sum, tasks| Some(std::mem::replace(sum, *sum + tasks.len()))).collect()
    }
}

/// All lines before the first record.
impl fmt::Display for Header {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{MAGIC} ({}):{}_ns:{}", self.captured, self.duration, self.nodes.len())?;
        if !self.nodes.is_empty() {
            write!(out, "({})", self.nodes.iter().map(u32::to_string).collect::<Vec<_>>().join(","))?;
        }
        write!(out, ":{}", self.applications.len())?;
        for tasks in &self.applications {
            let teams: Vec<_> = tasks.iter().map(|task| format!("{}:{}", task.threads, task.node)).collect();
            write!(out, ":{}({})", tasks.len(), teams.join(","))?;
        }
        writeln!(out, ",{}", self.communicators.len() + self.intercommunicators.len())?;
        for Group { application, id, tasks } in &self.communicators {
            write!(out, "c:{application}:{id}:{}", tasks.len())?;
            tasks.iter().try_for_each(|task| write!(out, ":{task}"))?;
            writeln!(out)?;
        }
        for fields in &self.intercommunicators {
            writeln!(out, "i:{}", fields.map(|field| field.to_string()).join(":"))?;
        }
        self.comments.iter().try_for_each(|comment| writeln!(out, "#{comment}"))
    }
}
