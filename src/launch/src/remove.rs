//! Deletes a trace, and nothing that only lies among its files.

mod paraver;

use std::fs;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use kymo_format::owner::Liveness;
use kymo_format::paths::{self, DATABASE_EXTENSION};
use kymo_format::record::{FRAME_PREFIX_BYTES, starts_like_frame};

use crate::database::{self, Database};
use crate::offspring::ROSTER_EXTENSION;
use crate::{About, Error, Result, remove_if_there, say};

/// By default a recorder writes every second, but NFS may show that to other nodes only after this long.
const SILENCE_OF_THE_DEAD: Duration = Duration::from_secs(60);

pub fn remove(trace: &Path, missing_ok: bool) -> Result<()> {
    if missing_ok && fs::metadata(trace).is_err_and(|error| error.kind() == ErrorKind::NotFound) {
        return Ok(());
    }
    paraver::Trace::named(trace).map_or_else(|| remove_databases(trace), |trace| trace.remove())
}

/// Deletes nothing if any of the trace's processes may still run.
fn remove_databases(trace: &Path) -> Result<()> {
    let mut doomed = Vec::new();
    for path in database::all_of(trace)? {
        match Database::open(&path)? {
            Some(database) => {
                ensure_over(&database)?;
                doomed.extend(paths::ring_elsewhere(&database.header));
            }
            None if is_stillborn(&path) => {}
            None => continue,
        }
        // The database goes last, so that a second attempt still finds what belongs to it.
        doomed.extend(companions(&path));
        doomed.push(path);
    }
    let is_directory = trace.is_dir();
    if is_directory {
        doomed.extend(database::with_extension(trace, ROSTER_EXTENSION).about(trace)?);
    }
    if doomed.is_empty() {
        return Err(database::not_a_trace(trace));
    }
    doomed.iter().try_for_each(|path| remove_if_there(path))?;
    if is_directory && let Err(cause) = fs::remove_dir(trace) {
        say(format_args!("{}: the trace is removed, but the directory stays: {cause}", trace.display()));
    }
    Ok(())
}

/// The rings, the totals, and the drafts of each.
fn companions(database: &Path) -> [PathBuf; 4] {
    [paths::ring_beside, paths::ring_draft, paths::totals_beside, paths::totals_draft].map(|name| name(database))
}

/// Whether this is a database that was cut off within its header, as by a full disk.
fn is_stillborn(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str()?.strip_suffix(DATABASE_EXTENSION)?.strip_suffix('.'));
    let is_named_so = matches!(
        name.unwrap_or_default().split('-').collect::<Vec<_>>()[..],
        [_run, _host, pid, attempt] if pid.parse::<u32>().is_ok() && attempt.parse::<u32>().is_ok()
    );
    let start = || {
        let mut start = Vec::new();
        fs::File::open(path)?.take(FRAME_PREFIX_BYTES as u64).read_to_end(&mut start).map(|_| start)
    };
    is_named_so && path.is_file() && start().is_ok_and(|start| starts_like_frame(&start))
}

fn ensure_over(database: &Database) -> Result<()> {
    let is_fresh = |path: &Path| {
        let written = fs::metadata(path).and_then(|metadata| metadata.modified());
        written.is_ok_and(|written| written.elapsed().unwrap_or_default() < SILENCE_OF_THE_DEAD)
    };
    // Without a timeline, only the totals are renewed.
    let was_just_written = || is_fresh(&database.path) || is_fresh(&paths::totals_beside(&database.path));
    let state = match database.header.owner.liveness() {
        Liveness::Live => "is still running",
        Liveness::Unknown if was_just_written() && !database.has_ended()? => "wrote within the last minute",
        _ => return Ok(()),
    };
    Err(Error::new(&database.path, format!("{} {state}; nothing was removed", database.owner())))
}
