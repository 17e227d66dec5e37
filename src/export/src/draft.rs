//! An output is written under a temporary name and renamed, so a failure leaves no part of it and harms no old file.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use kymo_trace::{At, Error, Result, Trace};

/// Every draft, and every directory made for drafts, that is not yet committed.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

fn remove(path: &Path) {
    let _ = fs::remove_file(path).or_else(|_| fs::remove_dir(path));
}

/// Removes all that is unfinished, and lets nothing more be started or committed until `end` has ended the process.
pub fn abandon_all(end: impl FnOnce()) {
    let unfinished = unfinished();
    unfinished.iter().rev().for_each(|path| remove(path));
    end();
}

/// A path that is removed when this is dropped, unless it has been taken off the list.
struct Provisional(PathBuf);

impl Drop for Provisional {
    fn drop(&mut self) {
        unfinished().extract_if(.., |path| *path == self.0).for_each(|path| remove(&path));
    }
}

/// The files of one output, which appear together.
pub struct Drafts<'a> {
    trace: &'a Trace,
    /// Each with its final path.
    files: Vec<(Provisional, PathBuf)>,
    directory: Option<Provisional>,
}

impl<'a> Drafts<'a> {
    pub fn new(trace: &'a Trace) -> Self {
        Self { trace, files: Vec::new(), directory: None }
    }

    /// For files in `directory`, which is made if need be.
    pub fn in_directory(trace: &'a Trace, directory: &Path) -> Result<Self> {
        let mut drafts = Self::new(trace);
        if !directory.is_dir() {
            let mut unfinished = unfinished();
            fs::create_dir(directory).at(directory)?;
            unfinished.push(directory.into());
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
        let is_target = |input: &PathBuf| fs::canonicalize(input).is_ok_and(|input| input == target);
        if existing.is_some() && self.trace.files.iter().any(is_target) {
            return Err(Error::new(path, "it is part of the trace, which is never changed"));
        }
        let permissions = existing.map_or(Permissions::from_mode(0o666), |existing| existing.permissions());
        let directory = target.parent().unwrap_or(Path::new(""));
        let mut unfinished = unfinished();
        let draft = tempfile::Builder::new().prefix(".kymo-draft-").permissions(permissions).tempfile_in(directory);
        // The library's message would name the temporary file.
        let (file, temporary) = draft.map_err(|error| error.kind()).at(path)?.keep().at(path)?;
        unfinished.push(temporary.clone());
        self.files.push((Provisional(temporary.clone()), target));
        Ok((file, temporary))
    }

    pub fn commit(self) -> Result<()> {
        let mut unfinished = unfinished();
        for (draft, target) in &self.files {
            fs::rename(&draft.0, target).at(target)?;
        }
        let own: Vec<_> = self.files.iter().map(|(draft, _)| draft).chain(&self.directory).collect();
        unfinished.retain(|path| own.iter().all(|own| own.0 != *path));
        Ok(())
    }
}
