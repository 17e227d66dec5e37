//! The names of a trace's files.

use std::path::{Path, PathBuf};

use crate::record::Header;

pub const DATABASE_EXTENSION: &str = "kymo";
pub const RING_EXTENSION: &str = "ring";
const TOTALS_EXTENSION: &str = "totals";
/// Where rings go when the trace's file system is no place for them.
pub const NODE_LOCAL_DIRECTORY: &str = "/dev/shm";
/// Marks kymo's files in a directory that others use too.
pub const NODE_LOCAL_PREFIX: &str = "kymo-";

/// The name of a process's database. `attempt` counts up from 0 until the name is a new one.
pub fn database_name(run: &str, host: &str, pid: u32, attempt: u32) -> String {
    let host = host.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    format!("{run}-{host}-{pid}-{attempt}.{DATABASE_EXTENSION}")
}

pub fn ring_beside(database: &Path) -> PathBuf {
    database.with_extension(RING_EXTENSION)
}

/// Where the recorder keeps the rings of the database with this header, if that is not beside it.
pub fn ring_elsewhere(header: &Header) -> Option<PathBuf> {
    let name = format!("{NODE_LOCAL_PREFIX}{}-{}-{}", header.run, header.owner.pid, header.started.wall_ns);
    let directory = Path::new(header.ring_directory.as_ref()?);
    (!name.contains('/')).then(|| directory.join(name).with_extension(RING_EXTENSION))
}

/// Every place where the rings of `database` may be.
pub fn rings(database: &Path, header: &Header) -> impl Iterator<Item = PathBuf> + use<> {
    // In this order, a ring file that is being moved to its database is found at one place or the other.
    ring_elsewhere(header).into_iter().chain([ring_beside(database)])
}

/// The latest totals of a process that is past its size budget.
pub fn totals_beside(database: &Path) -> PathBuf {
    database.with_extension(TOTALS_EXTENSION)
}

/// The name of the next totals while they are being written.
pub fn totals_draft(database: &Path) -> PathBuf {
    database.with_extension("draft")
}

/// The name of a ring file while it is being moved to its database.
pub fn ring_draft(database: &Path) -> PathBuf {
    database.with_extension("moving")
}
