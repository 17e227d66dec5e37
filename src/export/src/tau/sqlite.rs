//! `tauprofile.db`. As in TAU, each run adds a trial; here a trial has each metric, timer and counter only once.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::rc::Rc;

use kymo_trace::{At, Error, Process, Result, Trace};
use rusqlite::{Connection, OpenFlags, Statement, params};

use super::metadata::Metadata;
use super::timers::{Labels, Sheet, Timer};
use super::{Options, for_each_thread};
use crate::draft::Drafts;
use crate::labels::without_nul;

const MAGIC: [u8; 16] = *b"SQLite format 3\0";
/// The metadata that tells which trace a trial was made from.
const SOURCE: &str = "kymo Trace";
const METRICS: [&str; 3] = ["Number of Calls", "Inclusive TIME", "Exclusive TIME"];

/// A draft needs no journal, and nobody else has it open.
const SCHEMA: &str = "
PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA foreign_keys = OFF;
BEGIN;
CREATE TABLE IF NOT EXISTS trial (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT, created DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP);
CREATE TABLE IF NOT EXISTS thread (
    id INTEGER PRIMARY KEY AUTOINCREMENT, trial INTEGER NOT NULL REFERENCES trial,
    node_rank INTEGER NOT NULL, context_rank INTEGER NOT NULL, thread_rank INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS metric (
    id INTEGER PRIMARY KEY AUTOINCREMENT, trial INTEGER NOT NULL REFERENCES trial, name TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS timer (
    id INTEGER PRIMARY KEY AUTOINCREMENT, trial INTEGER NOT NULL REFERENCES trial, parent INTEGER REFERENCES timer,
    name TEXT NOT NULL, short_name TEXT NOT NULL, timergroup TEXT, source_file TEXT,
    line_number INTEGER, line_number_end INTEGER, column_number INTEGER, column_number_end INTEGER);
CREATE TABLE IF NOT EXISTS timer_value (
    timer INTEGER NOT NULL REFERENCES timer, metric INTEGER NOT NULL REFERENCES metric, value DOUBLE,
    thread INTEGER NOT NULL REFERENCES thread);
CREATE TABLE IF NOT EXISTS counter (
    id INTEGER PRIMARY KEY AUTOINCREMENT, trial INTEGER NOT NULL REFERENCES trial, name TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS counter_value (
    counter INTEGER NOT NULL REFERENCES counter, timer INTEGER REFERENCES timer,
    thread INTEGER NOT NULL REFERENCES thread,
    sample_count INTEGER, maximum_value DOUBLE, minimum_value DOUBLE, mean_value DOUBLE, sum_of_squares DOUBLE);
CREATE TABLE IF NOT EXISTS metadata (
    trial INTEGER NOT NULL REFERENCES trial, thread INTEGER NOT NULL REFERENCES thread, name TEXT NOT NULL, value TEXT);
";

/// If `path` is a directory, the file goes into it under TAU's name.
pub fn write_sqlite(trace: &Trace, path: &Path, options: Options) -> Result<()> {
    let path = &if path.is_dir() { path.join("tauprofile.db") } else { path.into() };
    let mut drafts = Drafts::new(trace);
    let (mut file, temporary) = drafts.add(path)?;
    copy_database(path, &mut file)?;
    // Many cluster file systems have no locks.
    let database =
        Connection::open_with_flags_and_vfs(temporary, OpenFlags::SQLITE_OPEN_READ_WRITE, c"unix-none").at(path)?;
    let (mut trial, labels) = (Trial::begin(trace, &database).at(path)?, Labels::of(trace, without_nul));
    for_each_thread(trace, options.longest, |process, sums| {
        trial.add(process, &labels.sheet(&sums, options)).at(path)
    })?;
    database.execute_batch("COMMIT").at(path)?;
    drafts.commit()
}

/// Starts the draft with what is at `path`, if that is a database.
fn copy_database(path: &Path, draft: &mut File) -> Result<()> {
    let real = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    for suffix in ["-journal", "-wal"] {
        let mut beside = real.clone().into_os_string();
        beside.push(suffix);
        if fs::metadata(beside).is_ok_and(|file| file.len() > 0) {
            return Err(Error::new(
                path,
                format_args!("another program has not finished with it: it has a {suffix} file"),
            ));
        }
    }
    let mut start = [0; MAGIC.len()];
    if path.exists() && File::open(path).at(path)?.read_exact(&mut start).is_ok() && start == MAGIC {
        io::copy(&mut File::open(path).at(path)?, draft).at(path)?;
    }
    Ok(())
}

/// Converting a trace again must not count it twice.
fn forget_trials_of(source: &str, database: &Connection) -> rusqlite::Result<()> {
    let mut query = database.prepare("SELECT DISTINCT trial FROM metadata WHERE name = ? AND value = ?")?;
    let trials: Vec<i64> = query.query_map([SOURCE, source], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?;
    for trial in trials {
        for table in ["timer_value", "counter_value"] {
            let sql = format!("DELETE FROM {table} WHERE thread IN (SELECT id FROM thread WHERE trial = ?)");
            database.execute(&sql, [trial])?;
        }
        for table in ["metadata", "counter", "timer", "metric", "thread"] {
            database.execute(&format!("DELETE FROM {table} WHERE trial = ?"), [trial])?;
        }
        database.execute("DELETE FROM trial WHERE id = ?", [trial])?;
    }
    Ok(())
}

struct Trial<'a> {
    id: i64,
    /// Until the first thread has taken it.
    source: Option<String>,
    metadata: Metadata<'a>,
    metrics: Vec<i64>,
    /// By parent and name.
    timers: HashMap<(Option<i64>, Rc<str>), i64>,
    counters: HashMap<String, i64>,
    add_thread: Statement<'a>,
    add_timer: Statement<'a>,
    add_timer_value: Statement<'a>,
    add_counter: Statement<'a>,
    add_counter_value: Statement<'a>,
    add_metadata: Statement<'a>,
}

impl<'a> Trial<'a> {
    fn begin(trace: &'a Trace, database: &'a Connection) -> rusqlite::Result<Self> {
        database.execute_batch(SCHEMA)?;
        let place = fs::canonicalize(&trace.path).unwrap_or_else(|_| trace.path.clone());
        let source = format!("{} {}", trace.run.id, place.display()).trim_start().to_owned();
        forget_trials_of(&source, database)?;
        let insert = |table: &str, columns: &str| {
            let marks = vec!["?"; columns.split(',').count()].join(", ");
            database.prepare(&format!("INSERT INTO {table} ({columns}) VALUES ({marks})"))
        };
        let program = trace.processes.iter().find_map(|process| process.command.first());
        let id = insert("trial", "name")?.insert([program])?;
        let mut add_metric = insert("metric", "trial, name")?;
        Ok(Self {
            id,
            source: Some(source),
            metadata: Metadata::of(trace),
            metrics: METRICS
                .iter()
                .map(|name| add_metric.insert(params![id, name]))
                .collect::<rusqlite::Result<_>>()?,
            timers: HashMap::new(),
            counters: HashMap::new(),
            add_thread: insert("thread", "trial, node_rank, context_rank, thread_rank")?,
            add_timer: insert("timer", "trial, parent, name, short_name")?,
            add_timer_value: insert("timer_value", "timer, metric, value, thread")?,
            add_counter: insert("counter", "trial, name")?,
            add_counter_value: insert(
                "counter_value",
                "counter, thread, sample_count, maximum_value, minimum_value, mean_value, sum_of_squares",
            )?,
            add_metadata: insert("metadata", "trial, thread, name, value")?,
        })
    }

    /// A call path is a chain of timers, each with only its own name.
    fn timer_id(&mut self, timer: &Timer) -> rusqlite::Result<Option<i64>> {
        timer.path.iter().try_fold(None, |parent, name| {
            let key = (parent, name.clone());
            if !self.timers.contains_key(&key) {
                let short_name = name.split_once(" [{").map_or(&**name, |(short_name, _)| short_name);
                self.timers.insert(key.clone(), self.add_timer.insert(params![self.id, parent, name, short_name])?);
            }
            Ok(Some(self.timers[&key]))
        })
    }

    fn add(&mut self, process: &Process, sheet: &Sheet) -> rusqlite::Result<()> {
        let thread = self.add_thread.insert(params![self.id, process.task, 0, sheet.thread])?;
        let source = self.source.take().map(|source| (SOURCE.into(), source));
        for (name, value) in self.metadata.take(process, sheet).into_iter().chain(source) {
            self.add_metadata.execute(params![self.id, thread, name, without_nul(&value)])?;
        }
        for timer @ Timer { figures, .. } in &sheet.timers {
            let id = self.timer_id(timer)?;
            let values = [figures.calls as f64, figures.inclusive as f64 / 1e3, figures.exclusive as f64 / 1e3];
            for (metric, value) in self.metrics.iter().zip(values) {
                self.add_timer_value.execute(params![id, metric, value, thread])?;
            }
        }
        for event in &sheet.user_events {
            if !self.counters.contains_key(&event.name) {
                self.counters.insert(event.name.clone(), self.add_counter.insert(params![self.id, event.name])?);
            }
            let (id, sizes) = (self.counters[&event.name], event.traffic);
            let [count, largest, smallest] = [sizes.sent, sizes.largest, sizes.smallest].map(|number| number as f64);
            self.add_counter_value.execute(params![
                id,
                thread,
                count,
                largest,
                smallest,
                event.mean(),
                sizes.squares as f64
            ])?;
        }
        Ok(())
    }
}
