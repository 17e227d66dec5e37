//! Finds measurements: in the project's `.kymo/`, then in the user's, then among those built in.

mod edit;
mod lock;

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::words::{excerpt, nearest};
use crate::{Environment, Fault, Measurement, Result, built_in, file};

const DIRECTORY: &str = ".kymo";
const EXTENSION: &str = ".toml";
/// Holds the name of the selected measurement.
const SELECTION: &str = "selected";
const MAX_NAME_BYTES: usize = 100;

/// Where a measurement is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Project,
    User,
}

pub struct Found {
    pub measurement: Measurement,
    /// `None` for one that is built in.
    pub file: Option<PathBuf>,
    /// `None` also for a file that was named by its path.
    pub scope: Option<Scope>,
}

pub struct Store {
    working_directory: PathBuf,
    /// Neither has to exist.
    project: PathBuf,
    user: Option<PathBuf>,
}

fn is_name(name: &str) -> bool {
    name.len() <= MAX_NAME_BYTES
        && name.starts_with(|letter: char| letter.is_alphanumeric() || letter == '_')
        && name.chars().all(|letter| letter.is_alphanumeric() || "_-+. ".contains(letter))
        && !name.ends_with(EXTENSION)
        && !name.ends_with(' ')
}

fn file_in(directory: &Path, name: &str) -> PathBuf {
    directory.join([name, EXTENSION].concat())
}

/// Its name is its file's, whatever the text says: the file may have been copied.
fn parse_stored(name: &str, path: &Path, text: &str) -> Result<Measurement> {
    let measurement = file::parse(name, text).map_err(|fault| fault.at(path.display()))?;
    Ok(Measurement { name: name.into(), ..measurement })
}

fn selection_in(directory: &Path) -> Result<Option<String>> {
    let path = directory.join(SELECTION);
    let name = path.exists().then(|| file::read(&path)).transpose()?;
    Ok(name.map(|name| name.trim().into()).filter(|name: &String| !name.is_empty()))
}

impl Store {
    /// The project is the nearest directory upwards that has a `.kymo/`, or else the working directory.
    pub fn around(working_directory: &Path, environment: &Environment) -> Self {
        let user = environment.get("HOME").map(|home| working_directory.join(home).join(DIRECTORY));
        let identity = |path: &Path| fs::metadata(path).ok().map(|found| (found.dev(), found.ino()));
        let is_project = |above: &&Path| {
            let store = above.join(DIRECTORY);
            // Anyone could have put one into a directory such as /tmp.
            store.is_dir()
                && fs::metadata(above).is_ok_and(|found| found.mode() & 0o002 == 0 || *above == working_directory)
                && identity(&store) != user.as_deref().and_then(identity)
        };
        let project = working_directory.ancestors().find(is_project).unwrap_or(working_directory).join(DIRECTORY);
        Self { working_directory: working_directory.into(), project, user }
    }

    fn directories(&self) -> impl Iterator<Item = (Scope, &Path)> {
        [(Scope::Project, &*self.project)].into_iter().chain(self.user.as_deref().map(|user| (Scope::User, user)))
    }

    fn locate(&self, name: &str) -> Option<(Scope, &Path)> {
        self.directories().find(|(_, directory)| is_name(name) && file_in(directory, name).exists())
    }

    /// Whether the project has a measurement of this name, and is not the user's home.
    pub fn is_hidden_by_project(&self, name: &str) -> bool {
        file_in(&self.project, name).exists() && self.user.as_ref() != Some(&self.project)
    }

    /// Those that are stored, in order, and then those built in.
    pub fn names(&self) -> Vec<String> {
        let entries = self.directories().filter_map(|(_, directory)| fs::read_dir(directory).ok()).flatten().flatten();
        let name = |entry: fs::DirEntry| Some(entry.file_name().to_str()?.strip_suffix(EXTENSION)?.to_owned());
        let mut names: Vec<String> = entries.filter_map(name).filter(|name| is_name(name)).collect();
        names.sort_unstable();
        names.dedup();
        names.extend(built_in::names().filter(|name| self.locate(name).is_none()).map(String::from));
        names
    }

    fn missing(&self, name: &str) -> Fault {
        let names = self.names();
        let (nearest, _) = nearest(name, names.iter().map(String::as_str)).unwrap_or_default();
        Fault::Store(format!("there is no measurement {:?}; the nearest is `{nearest}`", excerpt(name)))
    }

    fn find_by_name(&self, name: &str) -> Result<Found> {
        let Some((scope, directory)) = self.locate(name) else {
            let measurement = built_in::find(name).ok_or_else(|| self.missing(name))?;
            return Ok(Found { measurement, file: None, scope: None });
        };
        let path = file_in(directory, name);
        let measurement = parse_stored(name, &path, &file::read(&path)?)?;
        Ok(Found { measurement, file: Some(path), scope: Some(scope) })
    }

    /// Takes the name of a measurement, or else the path of a file.
    pub fn find(&self, wanted: &str) -> Result<Found> {
        let path = self.working_directory.join(wanted);
        let is_known = || self.locate(wanted).is_some() || built_in::find(wanted).is_some();
        if !(wanted.contains('/') || wanted.ends_with(EXTENSION) || path.is_file() && !is_known()) {
            return self.find_by_name(wanted);
        }
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let measurement = file::parse(&name, &file::read(&path)?).map_err(|fault| fault.at(wanted))?;
        Ok(Found { measurement, file: Some(path), scope: None })
    }

    /// The name of the one that the project has selected, or else the user.
    pub fn selected(&self) -> Result<Option<String>> {
        self.directories().find_map(|(_, directory)| selection_in(directory).transpose()).transpose()
    }

    /// The one that `kymo run` uses if none is named.
    pub fn current(&self) -> Result<Found> {
        let name = self.selected()?.unwrap_or_else(|| Measurement::for_run().name);
        self.find_by_name(&name).map_err(|fault| fault.at("the one chosen by `kymo measurement select`"))
    }
}
