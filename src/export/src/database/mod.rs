//! Writes a trace as kymo's databases, one for each process.
//!
//! Ticks are the trace's own nanoseconds, in one clock domain, so that reading gives back the very same times.

mod chunks;
mod communicators;
mod events;
mod process;
mod samples;

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use kymo_format::paths::DATABASE_EXTENSION;
use kymo_trace::{At, Consumer, Error, Event, Process, Result, Thread, Trace, has_extension};

use self::events::Encoder;
use self::process::Database;
use crate::draft::Drafts;

/// In a file's name, in place of the host and the pid.
const DERIVED: &str = "-derived-";

/// It replaces what an earlier call wrote to `directory`, and refuses one that holds recorded databases.
pub fn write(trace: &Trace, directory: &Path) -> Result<()> {
    let earlier = earlier_output(trace, directory)?;
    let drafts = Mutex::new(Drafts::in_directory(trace, directory)?);
    let (memberships, births) = (communicators::memberships(trace), births(trace));
    let plan = Plan { trace, directory, drafts, memberships, births };

    let is_made_up = |process: &Process| process.identity.given.is_some();
    let new_writer = || Writer { plan: &plan, database: None };
    let writers = if trace.processes.iter().any(is_made_up) {
        // Their events go into the database that was written last.
        let mut writer = new_writer();
        trace.read(&mut writer).map(|()| vec![writer])?
    } else {
        trace.read_in_parallel(new_writer)?
    };
    writers.into_iter().filter_map(|writer| writer.database).try_for_each(Database::finish)?;
    for (index, _) in trace.processes.iter().enumerate().filter(|(_, process)| process.threads.is_empty()) {
        plan.start(index)?.finish()?;
    }

    let written: HashSet<PathBuf> = trace.processes.iter().map(|process| plan.path(process)).collect();
    plan.drafts.into_inner().unwrap_or_else(PoisonError::into_inner).commit()?;
    earlier.iter().filter(|path| !written.contains(*path)).try_for_each(|path| fs::remove_file(path).at(path))
}

fn earlier_output(trace: &Trace, directory: &Path) -> Result<Vec<PathBuf>> {
    if !directory.is_dir() {
        return match directory.exists() {
            true => Err(Error::new(directory, "it exists and is not a directory, which a kymo trace is")),
            false => Ok(Vec::new()),
        };
    }
    let entries = fs::read_dir(directory).at(directory)?.map(|entry| Ok(entry.at(directory)?.path()));
    let mut paths = entries.collect::<Result<Vec<_>>>()?;
    paths.retain(|path| has_extension(path, DATABASE_EXTENSION));
    let inputs = crate::draft::inputs(&trace.files);
    let is_derived = |path: &PathBuf| {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        stem.rsplit_once(DERIVED).is_some_and(|(_, task)| task.parse::<u32>().is_ok())
    };
    if paths.iter().any(|path| fs::canonicalize(path).is_ok_and(|path| inputs.contains(&path))) {
        Err(Error::new(directory, "it holds the trace, which is never changed"))
    } else if paths.iter().all(is_derived) {
        Ok(paths)
    } else {
        Err(Error::new(directory, "it holds a recorded trace; name a new directory"))
    }
}

/// When each process started. Those that are no ranks are numbered in this order, so no two of them may tie.
fn births(trace: &Trace) -> Vec<u64> {
    let birth = |earliest: &mut u64, process: &Process| {
        let birth = process.start.max(*earliest);
        *earliest = if process.task < trace.ranks { 0 } else { birth + 1 };
        Some(birth)
    };
    trace.processes.iter().scan(0, birth).collect()
}

/// What all databases share.
struct Plan<'a> {
    trace: &'a Trace,
    directory: &'a Path,
    drafts: Mutex<Drafts<'a>>,
    /// By process.
    memberships: Vec<Vec<u32>>,
    births: Vec<u64>,
}

impl<'a> Plan<'a> {
    fn path(&self, process: &Process) -> PathBuf {
        let run = self.trace.run.id.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        self.directory.join(format!("{run}{DERIVED}{}.{DATABASE_EXTENSION}", process.task))
    }

    fn start(&self, process: usize) -> Result<Database<'a>> {
        let path = self.path(&self.trace.processes[process]);
        let (file, _) = self.drafts.lock().unwrap_or_else(PoisonError::into_inner).add(&path)?;
        let mut database = Database::start(self.trace, process, self.births[process], file, path);
        self.memberships[process].iter().for_each(|&index| _ = database.communicator(index));
        Ok(database)
    }
}

struct Writer<'a, 'b> {
    plan: &'b Plan<'a>,
    database: Option<Database<'a>>,
}

impl<'a> Writer<'a, '_> {
    fn database(&mut self) -> &mut Database<'a> {
        self.database.as_mut().expect("entering a thread starts one")
    }
}

impl Consumer for Writer<'_, '_> {
    type State = Encoder;
    const WANTS_ARGUMENTS: bool = true;

    fn enter(&mut self, thread: &Thread) -> Result<Encoder> {
        let process = &self.plan.trace.processes[thread.process];
        let holds_it = |database: &Database| database.process.task == process.task || process.identity.given.is_some();
        if !self.database.as_ref().is_some_and(holds_it) {
            self.database.take().map_or(Ok(()), Database::finish)?;
            self.database = Some(self.plan.start(thread.process)?);
        }
        Ok(Encoder::new(self.database(), thread))
    }

    fn batch(&mut self, encoder: &mut Encoder, events: &[Event]) -> Result<()> {
        let database = self.database();
        events.iter().try_for_each(|event| encoder.add(database, event))
    }

    fn leave(&mut self, encoder: Encoder) -> Result<()> {
        encoder.finish(self.database())
    }
}
