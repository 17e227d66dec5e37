//! The life of a stored measurement. Each step reads and writes under the lock, so that none undoes another.

use std::path::Path;

use super::lock::Lock;
use super::{EXTENSION, MAX_NAME_BYTES, SELECTION, Scope, Store, file_in, is_name, parse_stored, selection_in};
use crate::measurement::anchor_paths;
use crate::words::excerpt;
use crate::{Changes, Fault, Measurement, Result, built_in, file};

/// Whether `name` could be given to a measurement.
fn check_name(name: &str) -> Result<()> {
    if !is_name(name) {
        return Err(Fault::Invalid(format!(
            "{:?} can't be a name: use up to {MAX_NAME_BYTES} letters, digits and `_-+.`, start with a letter or a \
             digit, and don't end with `{EXTENSION}`",
            excerpt(name)
        )));
    }
    match built_in::find(name) {
        Some(_) => Err(Fault::Store(format!("the measurement `{name}` already exists: it is built in"))),
        None => Ok(()),
    }
}

fn write_new(lock: &Lock, directory: &Path, name: &str, text: &str) -> Result<()> {
    let path = file_in(directory, name);
    if path.exists() {
        return Err(Fault::Store(format!("the measurement `{name}` already exists, in {}", path.display())));
    }
    lock.write(&path, text)
}

fn select_in(lock: &Lock, directory: &Path, name: &str) -> Result<()> {
    lock.write(&directory.join(SELECTION), &format!("{name}\n"))
}

impl Store {
    fn directory(&self, scope: Scope) -> Result<&Path> {
        let found = self.directories().find(|(known, _)| *known == scope);
        found.map(|(_, directory)| directory).ok_or(Fault::Store("HOME is not set, so the user has no .kymo/".into()))
    }

    /// Locks the directory that holds the measurement. `deed` reads "it can't be X".
    fn lock_stored(&self, name: &str, deed: &str) -> Result<(Lock, &Path)> {
        let (_, directory) = self.locate(name).ok_or_else(|| match built_in::find(name) {
            Some(_) => Fault::Store(format!("`{name}` is built in and can't be {deed}; a copy of it can")),
            None => self.missing(name),
        })?;
        Ok((Lock::take(directory)?, directory))
    }

    fn changed(&self, mut measurement: Measurement, mut changes: Changes) -> Result<Measurement> {
        anchor_paths(&mut changes, &self.working_directory);
        measurement.apply(changes);
        measurement.check().map(|()| measurement)
    }

    /// Stores `measurement` with the `changes`, under a name that is not in use.
    pub fn create(&self, scope: Scope, measurement: Measurement, changes: Changes) -> Result<Measurement> {
        check_name(&measurement.name)?;
        let measurement = self.changed(measurement, changes)?;
        let (directory, text) = (self.directory(scope)?, file::rewrite("", &measurement)?);
        write_new(&Lock::take(directory)?, directory, &measurement.name, &text)?;
        Ok(measurement)
    }

    /// Returns the measurement as it was, and as it is.
    pub fn edit(&self, name: &str, new_name: Option<&str>, changes: Changes) -> Result<[Measurement; 2]> {
        let new_name = new_name.filter(|new_name| *new_name != name);
        new_name.map(check_name).transpose()?;
        let (lock, directory) = self.lock_stored(name, "edited")?;
        let path = file_in(directory, name);
        let old_text = file::read(&path)?;
        let before = parse_stored(name, &path, &old_text)?;
        let after = self.changed(before.copy(new_name.unwrap_or(name)), changes)?;
        let text = file::rewrite(&old_text, &after)?;
        let Some(new_name) = new_name else { return lock.write(&path, &text).map(|()| [before, after]) };
        // In this order a crash leaves both names, and never a selection of neither.
        write_new(&lock, directory, new_name, &text)?;
        if selection_in(directory)?.as_deref() == Some(name) {
            select_in(&lock, directory, new_name)?;
        }
        if selection_in(&self.project)?.as_deref() == Some(name) {
            select_in(&Lock::take(&self.project)?, &self.project, new_name)?;
        }
        lock.remove(&path).map(|()| [before, after])
    }

    pub fn delete(&self, name: &str) -> Result<()> {
        let (lock, directory) = self.lock_stored(name, "deleted")?;
        if [self.selected()?, selection_in(directory)?].iter().flatten().any(|selected| selected == name) {
            return Err(Fault::Store(format!("`{name}` is selected and can't be deleted; select another first")));
        }
        lock.remove(&file_in(directory, name))
    }

    /// Makes it the one that `kymo run` uses.
    pub fn select(&self, scope: Scope, name: &str) -> Result<Measurement> {
        let directory = self.directory(scope)?;
        // The user's selection holds in every project, so it can't name one project's measurement.
        let seen = Self { project: directory.into(), user: self.user.clone(), working_directory: directory.into() };
        seen.find_by_name(name)?.measurement.check()?;
        let lock = Lock::take(directory)?;
        // It may have been deleted in the meantime.
        let measurement = seen.find_by_name(name)?.measurement;
        select_in(&lock, directory, &measurement.name).map(|()| measurement)
    }
}
