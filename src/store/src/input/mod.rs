//! Finds the profiles that paths stand for, names them and reads them.

mod marshal;
mod prof;
mod spread;
mod trace;
mod tracy;

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use kymo_analysis::words::list;
use kymo_trace::{At, Error, Progress, Result, content, has_extension, is_trace_directory, original_path};
use walkdir::{DirEntry, WalkDir};

use crate::file::is_hdf5;
use crate::profile::{About, Profile, Rows};

/// Of one profile. Large programs have some hundred thousand functions.
pub(crate) const MOST_ROWS: usize = 4_000_000;
/// Enough to tell the formats apart.
const START_BYTES: u64 = 4096;
const EXPORTER: &str = "tracy-csvexport";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Prof,
    TracyCsv,
    TracyCapture,
    Trace,
}

/// Which of the runs in a trace directory are read.
#[derive(Clone, Copy)]
pub enum Runs<'a> {
    Newest,
    Named(&'a str),
    All,
}

pub struct Reader<'a> {
    pub runs: Runs<'a>,
    pub progress: Arc<dyn Progress>,
    pub warn: &'a dyn Fn(&str),
}

fn by_extension(path: &Path) -> Option<Format> {
    let formats = [
        (Format::Prof, &["prof", "pstats"][..]),
        (Format::TracyCsv, &["csv", "tsv"]),
        (Format::TracyCapture, &["tracy"]),
        (Format::Trace, &["prv", "json"]),
    ];
    let fits = |extensions: &[&str]| extensions.iter().any(|extension| has_extension(path, extension));
    formats.into_iter().find(|(_, extensions)| fits(extensions)).map(|(format, _)| format)
}

/// What is none of the others is left to the reader of traces, which says what is wrong with it.
fn by_content(path: &Path) -> Result<Format> {
    if is_hdf5(path) {
        return Err(Error::new(path, "it is an HDF5 file; `kymo compare` takes a version in a store as STORE:VERSION"));
    }
    let mut start = Vec::new();
    if path.is_file() {
        // A fault shows again when the file is read.
        let _ = content(File::open(path).at(path)?).take(START_BYTES).read_to_end(&mut start);
    }
    Ok(match () {
        () if prof::starts(&start) => Format::Prof,
        () if tracy::starts(&start) => Format::TracyCsv,
        () => Format::Trace,
    })
}

fn stem(path: &Path) -> String {
    let whole = original_path(&std::path::absolute(path).unwrap_or_else(|_| path.into()));
    let name = if path.is_dir() { whole.file_name() } else { whole.file_stem() };
    name.unwrap_or_default().to_string_lossy().into()
}

/// Inputs with one stem also get the names of as many directories above them as tell them apart.
fn names(paths: &[&Path]) -> Vec<String> {
    let mut names: Vec<_> = paths.iter().map(|path| stem(path)).collect();
    for height in 1.. {
        let mut namesakes = HashMap::<_, Vec<_>>::new();
        names.iter().enumerate().for_each(|(index, name)| namesakes.entry(name.clone()).or_default().push(index));
        let above = |index: usize| paths[index].ancestors().nth(height);
        namesakes.retain(|_, group| group.iter().any(|&index| above(index) != above(group[0])));
        if namesakes.is_empty() {
            break;
        }
        for index in namesakes.into_values().flatten() {
            if let Some(directory) = above(index).and_then(Path::file_name) {
                names[index] = format!("{}_{}", directory.to_string_lossy(), names[index]);
            }
        }
    }
    names
}

fn export_capture(path: &Path) -> Result<Rows> {
    let exported = Command::new(EXPORTER).arg(std::path::absolute(path).at(path)?).stdin(Stdio::null()).output();
    let exported = exported.map_err(|cause| format!("only Tracy's {EXPORTER} reads it, which can't be run: {cause}"));
    match exported.at(path)? {
        output if output.status.success() => tracy::read(&output.stdout[..]).at(path).map(Rows::Tracy),
        output => {
            Err(Error::new(path, format!("{EXPORTER} failed: {}", String::from_utf8_lossy(&output.stderr).trim())))
        }
    }
}

impl Reader<'_> {
    /// Goes to any depth, but not into traces or what is hidden.
    fn find_in(&self, directory: &Path) -> Result<Vec<(PathBuf, Format)>> {
        let is_shown = |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
        let mut entries =
            WalkDir::new(directory).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_shown);
        let (mut found, mut others) = (Vec::new(), Vec::new());
        while let Some(entry) = entries.next() {
            let path = entry.at(directory)?.into_path();
            if !path.is_dir() {
                match by_extension(&path) {
                    Some(format) => found.push((path, format)),
                    None if has_extension(&path, "pcf") || has_extension(&path, "row") => {}
                    None => others.push(path.display().to_string()),
                }
            } else if is_trace_directory(&path) {
                found.push((path, Format::Trace));
                entries.skip_current_dir();
            }
        }
        // TheBundle leaves the export of a capture beside it.
        let is_exported = |path: &Path| path.with_extension("csv").is_file();
        found.retain(|(path, format)| *format != Format::TracyCapture || !is_exported(path));
        if found.is_empty() {
            return Err(Error::new(directory, "it holds no trace, and no .prof, .csv, .tracy, .prv or .json file"));
        }
        if !others.is_empty() {
            (self.warn)(&format!("left out, as their names are not those of profiles: {}", list(others.into_iter())));
        }
        Ok(found)
    }

    pub fn read(&self, paths: &[PathBuf], take: impl FnMut(Profile)) -> Result<()> {
        let mut inputs = Vec::new();
        for path in paths {
            match path.is_dir() {
                true => inputs.extend(self.find_in(path)?),
                false => inputs.push((path.clone(), by_extension(path).map_or_else(|| by_content(path), Ok)?)),
            }
        }
        self.read_as(&inputs, take)
    }

    pub fn read_as(&self, inputs: &[(PathBuf, Format)], mut take: impl FnMut(Profile)) -> Result<()> {
        let names = names(&inputs.iter().map(|(path, _)| path.as_path()).collect::<Vec<_>>());
        for ((path, format), name) in inputs.iter().zip(names) {
            let mut give = |name, about, mut rows: Rows| {
                rows.sort();
                take(Profile { name, path: path.to_string_lossy().into(), about, rows })
            };
            let bytes = || File::open(path).map(content).at(path);
            match format {
                Format::Prof => give(name, About::new(), Rows::CProfile(prof::read(bytes()?).at(path)?)),
                Format::TracyCsv => give(name, About::new(), Rows::Tracy(tracy::read(bytes()?).at(path)?)),
                Format::TracyCapture => give(name, About::new(), export_capture(path)?),
                Format::Trace => self.read_runs(path, name, give)?,
            }
        }
        Ok(())
    }

    fn read_runs(&self, path: &Path, name: String, mut give: impl FnMut(String, About, Rows)) -> Result<()> {
        let open = |run| kymo_trace::open(path, run, self.progress.clone());
        let first = open(if let Runs::Named(id) = self.runs { Some(id) } else { None })?;
        let mut profile = |name, trace| trace::read(trace, self.warn).map(|(about, rows)| give(name, about, rows));
        match (self.runs, first.other_runs.len()) {
            (Runs::All, others @ 1..) => {
                for (number, run) in (1..).zip(&first.other_runs) {
                    profile(format!("{name}-{number}"), open(Some(&run.id))?)?;
                }
                profile(format!("{name}-{}", others + 1), first)
            }
            (Runs::Newest, others @ 1..) => {
                let (path, runs) = (path.display(), others + 1);
                (self.warn)(&format!("{path} holds {runs} runs; this is the newest, and --all-runs takes them all"));
                profile(name, first)
            }
            _ => profile(name, first),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn namesakes_get_the_directories_that_tell_them_apart() {
        let paths =
            ["x/a/run.prof", "y/a/run.prof", "x/b/run.prof", "x/b/other.v2.csv.gz", "z/same.prof", "z/same.csv"];
        assert_eq!(names(&paths.map(Path::new)), ["x_a_run", "y_a_run", "b_run", "other.v2", "same", "same"]);
    }
}
