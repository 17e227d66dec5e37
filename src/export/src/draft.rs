//! An output is written under a temporary name and renamed, so a failure leaves no part of it and harms no old file.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use kymo_trace::{At, Error, Result, Trace};

/// Every draft, and every directory made for drafts, that is not yet committed.
static UNFINISHED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

fn unfinished() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

fn remove(path: &Path) {
    let _ = fs::remove_file(path).or_else(|_| fs::remove_dir(path));
}

/// Removes all that is unfinished, and lets nothing more be started or committed until `end` has ended the process.
pub fn abandon_all(end: impl FnOnce()) {
    let unfinished = unfinished();
    let (directories, files): (Vec<_>, Vec<_>) = unfinished.iter().partition(|path| path.is_dir());
    files.into_iter().chain(directories).for_each(|path| remove(path));
    end();
}

/// A path that is removed when this is dropped, unless it has been taken off the list.
struct Provisional(PathBuf);

impl Drop for Provisional {
    fn drop(&mut self) {
        let mut unfinished = unfinished();
        if unfinished.remove(&self.0) {
            remove(&self.0);
        }
    }
}

/// The real paths of the files that a trace was read from.
pub(crate) fn inputs(trace: &Trace) -> HashSet<PathBuf> {
    trace.files.iter().filter_map(|path| fs::canonicalize(path).ok()).collect()
}

/// The files of one output, which appear together.
pub struct Drafts<'a> {
    trace: &'a Trace,
    inputs: OnceCell<HashSet<PathBuf>>,
    /// Each with its final path.
    files: Vec<(Provisional, PathBuf)>,
    directory: Option<Provisional>,
}

impl<'a> Drafts<'a> {
    pub fn new(trace: &'a Trace) -> Self {
        Self { trace, inputs: OnceCell::new(), files: Vec::new(), directory: None }
    }

    /// For files in `directory`, which is made if need be.
    pub fn in_directory(trace: &'a Trace, directory: &Path) -> Result<Self> {
        let mut drafts = Self::new(trace);
        if !directory.is_dir() {
            let mut unfinished = unfinished();
            fs::create_dir(directory).at(directory)?;
            unfinished.insert(directory.into());
            drafts.directory = Some(Provisional(directory.into()));
        }
        Ok(drafts)
    }

    /// Starts the file that is to become `path`, and gives its temporary path too.
    pub fn add(&mut self, path: &Path) -> Result<(File, PathBuf)> {
        // A link stays a link: what it points to is replaced.
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let existing = fs::metadata(&target).ok();
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return Err(Error::new(path, "it exists and is not a regular file"));
        }
        if existing.is_some() && self.inputs.get_or_init(|| inputs(self.trace)).contains(&target) {
            return Err(Error::new(path, "it is part of the trace, which is never changed"));
        }
        let permissions = existing.map_or(Permissions::from_mode(0o666), |existing| existing.permissions());
        let directory = target.parent().unwrap_or(Path::new(""));
        let mut unfinished = unfinished();
        let draft = tempfile::Builder::new().prefix(".kymo-draft-").permissions(permissions).tempfile_in(directory);
        // The library's message would name the temporary file.
        let (file, temporary) = draft.map_err(|error| error.kind()).at(path)?.keep().at(path)?;
        unfinished.insert(temporary.clone());
        self.files.push((Provisional(temporary.clone()), target));
        Ok((file, temporary))
    }

    pub fn commit(self) -> Result<()> {
        let mut unfinished = unfinished();
        for (draft, target) in &self.files {
            fs::rename(&draft.0, target).at(target)?;
        }
        for own in self.files.iter().map(|(draft, _)| draft).chain(&self.directory) {
            unfinished.remove(&own.0);
        }
        Ok(())
    }
}
