//! An output is written under a temporary name and renamed, so a failure leaves no part of it and harms no old file.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use kymo_trace::{At, Error, Result, Trace};

const PREFIX: &str = ".kymo-draft-";

/// Every draft, and every directory made for drafts, that is not yet committed.
static UNFINISHED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

fn unfinished() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

fn is_draft(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(PREFIX.as_bytes()))
}

fn remove(path: &Path) {
    if fs::remove_file(path).or_else(|_| fs::remove_dir(path)).is_err() && is_draft(path) {
        // At an interruption, a library may still be adding files to its workspace.
        let is_refilled = || fs::remove_dir_all(path).is_err_and(|error| error.kind() == ErrorKind::DirectoryNotEmpty);
        (0..16).all(|_| is_refilled());
    }
}

/// Removes all that is unfinished, and lets nothing more be started or committed until `end` has ended the process.
pub fn abandon_all(end: impl FnOnce()) {
    let unfinished = unfinished();
    let (directories, files): (Vec<_>, Vec<_>) = unfinished.iter().partition(|path| path.is_dir());
    let (workspaces, made): (Vec<_>, Vec<_>) = directories.into_iter().rev().partition(|path| is_draft(path));
    files.into_iter().chain(workspaces).chain(made).for_each(|path| remove(path));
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
pub(crate) fn inputs(files: &[PathBuf]) -> HashSet<PathBuf> {
    files.iter().filter_map(|path| fs::canonicalize(path).ok()).collect()
}

/// The files of one output, which appear together.
pub struct Drafts<'a> {
    sources: &'a [PathBuf],
    inputs: OnceCell<HashSet<PathBuf>>,
    /// Each with its final path.
    files: Vec<(Provisional, PathBuf)>,
    /// Those paths as they were given.
    named: HashSet<PathBuf>,
    workspaces: Vec<Provisional>,
    /// The innermost first, which is the order in which they can be removed.
    directories: Vec<Provisional>,
}

impl<'a> Drafts<'a> {
    pub fn new(trace: &'a Trace) -> Self {
        Self::apart_from(&trace.files)
    }

    /// None of the `sources` is ever replaced.
    pub fn apart_from(sources: &'a [PathBuf]) -> Self {
        let (inputs, files, named, workspaces, directories) = Default::default();
        Self { sources, inputs, files, named, workspaces, directories }
    }

    /// For files in `directory`, which is made if need be.
    pub fn in_directory(trace: &'a Trace, directory: &Path) -> Result<Self> {
        let mut drafts = Self::new(trace);
        // Only the lead of a crew names files.
        if trace.crew.is_helper() { Ok(drafts) } else { drafts.add_directory(directory).map(|()| drafts) }
    }

    pub fn add_directory(&mut self, directory: &Path) -> Result<()> {
        if !directory.is_dir() {
            let mut unfinished = unfinished();
            fs::create_dir(directory).at(directory)?;
            unfinished.insert(directory.into());
            self.directories.insert(0, Provisional(directory.into()));
        }
        Ok(())
    }

    /// A directory in `directory` for a library that names its files itself. It goes with all that is left in it.
    pub fn add_workspace(&mut self, directory: &Path) -> Result<PathBuf> {
        let mut unfinished = unfinished();
        let made = tempfile::Builder::new().prefix(PREFIX).tempdir_in(directory);
        let workspace = made.map_err(|error| error.kind()).at(directory)?.keep();
        unfinished.insert(workspace.clone());
        self.workspaces.push(Provisional(workspace.clone()));
        Ok(workspace)
    }

    /// Takes `made`, a finished file in a workspace, as the one that is to become `path`.
    pub fn adopt(&mut self, made: &Path, path: &Path) -> Result<()> {
        let (file, temporary) = self.add(path)?;
        fs::set_permissions(made, file.metadata().at(path)?.permissions()).at(path)?;
        let _not_abandoned = unfinished();
        fs::rename(made, temporary).at(path)
    }

    /// Readers take all files of `directory` that pass `is_part` for one run, so all of them must be replaced.
    pub fn refuse_leftovers(&self, directory: &Path, is_part: impl Fn(&str) -> bool) -> Result<()> {
        for entry in directory.read_dir().at(directory)? {
            let entry = entry.at(directory)?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if is_part(&name) && !self.named.contains(&entry.path()) {
                let cause = format!("it has {name} of another run, which would be read as a part of this one");
                return Err(Error::new(directory, cause));
            }
        }
        Ok(())
    }

    /// Starts the file that is to become `path`, and gives its temporary path too.
    pub fn add(&mut self, path: &Path) -> Result<(File, PathBuf)> {
        // A link stays a link: what it points to is replaced.
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let existing = fs::metadata(&target).ok();
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return Err(Error::new(path, "it exists and is not a regular file"));
        }
        if existing.is_some() && self.inputs.get_or_init(|| inputs(self.sources)).contains(&target) {
            return Err(Error::new(path, "it is part of the trace, which is never changed"));
        }
        let permissions = existing.map_or(Permissions::from_mode(0o666), |existing| existing.permissions());
        let directory = target.parent().unwrap_or(Path::new(""));
        let mut unfinished = unfinished();
        let draft = tempfile::Builder::new().prefix(PREFIX).permissions(permissions).tempfile_in(directory);
        // The library's message would name the temporary file.
        let (file, temporary) = draft.map_err(|error| error.kind()).at(path)?.keep().at(path)?;
        unfinished.insert(temporary.clone());
        self.files.push((Provisional(temporary.clone()), target));
        self.named.insert(path.into());
        Ok((file, temporary))
    }

    pub fn commit(self) -> Result<()> {
        let mut unfinished = unfinished();
        for (draft, target) in &self.files {
            fs::rename(&draft.0, target).at(target)?;
        }
        for own in self.files.iter().map(|(draft, _)| draft).chain(&self.directories) {
            unfinished.remove(&own.0);
        }
        Ok(())
    }
}
