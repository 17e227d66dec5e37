//! Lets one process at a time replace some files, with no file lock: many cluster file systems have none.
//!
//! The lock is a directory that holds one other, named after its holder. A rename takes it, which only succeeds while
//! it is absent or empty. Removing a dead holder's directory frees it, and can't hit a later holder's. Every change
//! is a rename out of the holder's directory or into it, so one that was wrongly given up for dead changes nothing.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::owner::{Liveness, Owner};

const LOCK: &str = ".lock";
/// Starts the name of a directory that is about to become the lock.
const CLAIM: &str = ".claim-";
const POLL: Duration = Duration::from_millis(2);

pub struct Lock {
    directory: PathBuf,
    lock: PathBuf,
    own: PathBuf,
}

fn holder_name(owner: &Owner) -> String {
    format!("{}_{}_{}_{}", owner.boot_id, owner.pid_namespace, owner.pid, owner.start_time)
}

fn is_dead(holder: &str) -> bool {
    let owner = || {
        let [boot_id, namespace, pid, start] = holder.split('_').collect::<Vec<_>>().try_into().ok()?;
        let (pid_namespace, pid, start_time) = (namespace.parse().ok()?, pid.parse().ok()?, start.parse().ok()?);
        Some(Owner { boot_id: boot_id.into(), pid_namespace, pid, start_time })
    };
    owner().is_some_and(|owner| owner.liveness() == Liveness::Dead)
}

fn names_in(directory: &Path) -> impl Iterator<Item = String> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.file_name().to_string_lossy().into())
}

/// Renames `claim` to `lock` as soon as that is free.
fn wait_for(claim: &Path, lock: &Path, patience: Duration) -> io::Result<()> {
    let (mut last_holder, mut since) = (None, Instant::now());
    loop {
        match fs::rename(claim, lock) {
            Err(error) if matches!(error.kind(), io::ErrorKind::DirectoryNotEmpty | io::ErrorKind::AlreadyExists) => {}
            taken => return taken,
        }
        let holder = names_in(lock).next();
        if holder != last_holder {
            (last_holder, since) = (holder, Instant::now());
        }
        let abandoned = last_holder.as_ref().filter(|holder| is_dead(holder) || since.elapsed() > patience);
        let freed = abandoned.map(|holder| fs::remove_dir_all(lock.join(holder)));
        if since.elapsed() > 2 * patience {
            return Err(freed.and_then(io::Result::err).unwrap_or(io::ErrorKind::TimedOut.into()));
        }
        std::thread::sleep(POLL);
    }
}

impl Lock {
    /// Creates `directory` if need be. `prefix` tells its locks apart. A holder that is on another node or stopped is
    /// given up after `patience`.
    pub fn take(directory: &Path, prefix: &str, patience: Duration) -> io::Result<Self> {
        let (name, claims) = (holder_name(&Owner::of(std::process::id())), [prefix, CLAIM].concat());
        let (claim, lock) = (directory.join([&*claims, &name].concat()), directory.join([prefix, LOCK].concat()));
        if let Err(cause) = fs::create_dir_all(claim.join(&name)).and_then(|()| wait_for(&claim, &lock, patience)) {
            let _ = fs::remove_dir_all(claim);
            return Err(cause);
        }
        for stale in names_in(directory).filter(|name| name.strip_prefix(&claims).is_some_and(is_dead)) {
            let _ = fs::remove_dir_all(directory.join(stale));
        }
        Ok(Self { directory: directory.into(), own: lock.join(name), lock })
    }

    /// Where to write what is to be committed.
    pub fn draft(&self) -> PathBuf {
        self.own.join("draft")
    }

    /// Replaces a file whole by the draft. It keeps its group and permissions, and a link to it stays a link.
    pub fn commit(&self, path: &Path) -> io::Result<()> {
        let draft = File::open(self.draft())?;
        if let Ok(old) = fs::metadata(path) {
            // Some file systems keep neither.
            let _ = fchown(&draft, None, Some(old.gid()));
            let _ = draft.set_permissions(old.permissions());
        }
        draft.sync_all()?;
        self.rename(&self.draft(), &fs::canonicalize(path).unwrap_or_else(|_| path.into()))
    }

    pub fn remove(&self, path: &Path) -> io::Result<()> {
        self.rename(path, &self.own.join("removed"))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)?;
        // Keeps the order of changes through a loss of power. Not every file system can, and those need not.
        let _ = File::open(&self.directory).and_then(|directory| directory.sync_all());
        Ok(())
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.own);
        // This fails, rightly, if the next holder has it already.
        let _ = fs::remove_dir(&self.lock);
    }
}
