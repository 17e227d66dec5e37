//! Keeps the rings of killed processes from piling up in node-local memory.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use kymo_format::owner::Liveness;
use kymo_format::paths::{self, NODE_LOCAL_PREFIX, RING_EXTENSION};
use kymo_format::ring_file::RingFile;
use rustix::fs::{OFlags, open};
use rustix::io::Errno;

use crate::boundary::guest::swallow_signal;
use crate::database::FILE_MODE;

/// Moves each of this user's ring files whose process is dead to its database, where readers will find it.
pub fn send_home(directory: &Path) {
    let Ok(entries) = open(directory, OFlags::DIRECTORY | OFlags::CLOEXEC, FILE_MODE).and_then(rustix::fs::Dir::new)
    else {
        return;
    };
    for entry in entries.map_while(Result::ok) {
        let name = entry.file_name().to_bytes();
        if name.starts_with(NODE_LOCAL_PREFIX.as_bytes()) && name.ends_with(RING_EXTENSION.as_bytes()) {
            // One that can't be moved now is tried again by the next process.
            let _ = move_if_stale(&directory.join(OsStr::from_bytes(name)));
        }
    }
}

/// Whether a claim is so old that whoever made it must have been killed.
fn has_lapsed(written: SystemTime) -> bool {
    written.elapsed().is_ok_and(|age| age > Duration::from_secs(3600))
}

fn move_if_stale(path: &Path) -> io::Result<()> {
    let metadata = fs::symlink_metadata(path)?;
    if !metadata.is_file() || metadata.uid() != rustix::process::geteuid().as_raw() {
        return Ok(());
    }
    let file = File::open(path)?;
    let Some(rings) = RingFile::open(&file, metadata.len())? else { return Ok(()) };
    if rings.header.owner.liveness() != Liveness::Dead {
        return Ok(());
    }
    let database = Path::new(OsStr::from_bytes(&rings.database));
    if database.try_exists()? {
        // The name is the claim: of the ranks that start together, one copies.
        let draft = paths::ring_draft(database);
        if fs::metadata(&draft).and_then(|claim| claim.modified()).is_ok_and(has_lapsed) {
            fs::remove_file(&draft)?;
        }
        let mut copy = File::create_new(&draft)?;
        let copied = io::copy(&mut &file, &mut copy).and_then(|_| copy.sync_data());
        if let Err(error) = copied.and_then(|()| fs::rename(&draft, paths::ring_beside(database))) {
            Errno::from_io_error(&error).map(swallow_signal);
            return fs::remove_file(&draft);
        }
    }
    fs::remove_file(path)
}
