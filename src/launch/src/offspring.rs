//! Finds the databases that a program and its descendants have made.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::{Builder, TempPath};

use crate::database;

/// Of the file in which the recorders under one `kymo run` enter their databases, a name to a line.
pub const ROSTER_EXTENSION: &str = "kymo-roster";

pub struct Offspring {
    directory: PathBuf,
    run: String,
    /// Only if others record into this run. Were each rank to list the directory, the cost would grow with the job.
    roster: Option<TempPath>,
    /// The roster of a `kymo run` around this one, whose descendants these are too.
    outer: Option<PathBuf>,
}

impl Offspring {
    /// Fails if nothing can be written in `directory`, which each of the program's processes would otherwise say.
    pub fn expect(directory: &Path, run: &str, run_is_shared: bool, outer: Option<&Path>) -> io::Result<Self> {
        fs::create_dir_all(directory)?;
        let mut roster = Builder::new()
            .prefix(&format!("{run}-"))
            .suffix(&format!(".{ROSTER_EXTENSION}"))
            .make_in(directory, |path| File::create_new(path))?;
        // A full disk still has room for an empty file.
        roster.as_file_mut().write_all(b"\n")?;
        roster.as_file().set_len(0)?;
        let roster = roster.into_temp_path();
        let outer = outer.filter(|outer| outer.parent() == Some(directory)).map(Into::into);
        Ok(Self { directory: directory.into(), run: run.into(), roster: run_is_shared.then_some(roster), outer })
    }

    pub fn roster(&self) -> Option<&Path> {
        self.roster.as_deref()
    }

    pub fn databases(self) -> io::Result<Vec<PathBuf>> {
        let Some(roster) = self.roster else {
            return database::all_in(&self.directory, &format!("{}-", self.run));
        };
        let names = fs::read_to_string(roster)?;
        if let Some(outer) = self.outer {
            // It is gone if that one has not waited for this.
            let _ = File::options().append(true).open(outer).and_then(|mut outer| outer.write_all(names.as_bytes()));
        }
        Ok(names.lines().map(|name| self.directory.join(name)).collect())
    }
}
