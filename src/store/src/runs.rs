//! Gathers runs, from inputs and from stores, for a comparison or a history.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use kymo_analysis::compare::history::{self, Stage, Step, is_meant};
use kymo_analysis::compare::{Side, Timings};
use kymo_analysis::words::list;
use kymo_hdf5::Plugin;
use kymo_trace::{At, Error, Result};

use crate::input::Reader;
use crate::{Entry, Profile, Store, machine};

/// Which profiles are runs of one workload.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Repeats {
    /// Traces of one command, and other profiles whose names differ only in a final number.
    Alike,
    All,
    None,
}

impl Repeats {
    fn timings(self, profile: &Profile) -> Timings {
        let timings = profile.timings();
        match self {
            Self::Alike => timings,
            Self::All => Timings { workload: String::new(), ..timings },
            Self::None => Timings { workload: profile.name.clone(), ..timings },
        }
    }
}

pub struct Gatherer<'a> {
    pub reader: Reader<'a>,
    /// It is only called for a store, so that all else works without HDF5.
    pub plugin: &'a dyn Fn() -> std::result::Result<Plugin, String>,
    pub platform: Option<&'a str>,
    pub repeats: Repeats,
}

/// Splits `STORE:VERSION`. Either part may have colons of its own.
fn version_in_store(word: &Path) -> Option<(&Path, &str)> {
    let bytes = word.as_os_str().as_bytes();
    let mut splits = (0..bytes.len()).filter(|&at| bytes[at] == b':' && !word.exists());
    splits.find_map(|at| {
        let store = Path::new(OsStr::from_bytes(&bytes[..at]));
        store.is_file().then_some((store, str::from_utf8(&bytes[at + 1..]).ok()?))
    })
}

impl Gatherer<'_> {
    /// The one that was asked for, the only one, or else this machine's.
    fn entry<'s>(&self, store: &'s Store, version: &str) -> Result<&'s Entry> {
        let entries = store.select(Some(version), self.platform)?;
        let here = machine::platform();
        entries.iter().copied().find(|entry| entries.len() == 1 || entry.platform == here).ok_or_else(|| {
            let platforms = list(entries.iter().map(|entry| entry.platform.clone()));
            Error::new(&store.path, format_args!("version {version} is there for {platforms}; --platform picks one"))
        })
    }

    fn stored(&self, path: &Path, version: &str, runs: &mut Vec<Timings>) -> Result<String> {
        let store = Store::open((self.plugin)().at(path)?, path)?;
        let entry = self.entry(&store, version)?;
        for profile in store.profiles(entry, None)? {
            let profile = profile?;
            if profile.about.get("complete") == Some(&false.into()) {
                (self.reader.warn)(&format!("{} of version {version} is of an incomplete trace", profile.name));
            }
            runs.push(self.repeats.timings(&profile));
        }
        Ok(format!("{}:{} ({})", path.display(), entry.version, entry.platform))
    }

    /// Each word is an input, or `STORE:VERSION`.
    pub fn side(&self, words: &[PathBuf]) -> Result<Side> {
        let (mut runs, mut labels) = (Vec::new(), Vec::new());
        for word in words {
            let known = runs.len();
            labels.push(match version_in_store(word) {
                Some((store, version)) => self.stored(store, version, &mut runs)?,
                None => {
                    self.reader
                        .read(std::slice::from_ref(word), |profile| runs.push(self.repeats.timings(&profile)))?;
                    word.display().to_string()
                }
            });
            if runs.len() == known {
                return Err(Error::new(word, "it has no profile"));
            }
        }
        Ok(Side { label: list(labels.into_iter()), runs })
    }
}

/// In all profiles, or in those of one name.
pub fn history(
    store: &Store,
    entries: &[&Entry],
    profile: Option<&str>,
    region: &str,
    repeats: Repeats,
) -> Result<Vec<Step>> {
    let stage = |entry: &&Entry| {
        let run = |profile: Result<Profile>| {
            let mut timings = repeats.timings(&profile?);
            timings.regions.retain(|name, _| is_meant(region, name));
            timings.regions.shrink_to_fit();
            Ok(timings)
        };
        let runs = store.profiles(entry, profile)?.map(run);
        let (version, platform) = (entry.version.clone(), entry.platform.clone());
        Ok(Stage { version, platform, runs: runs.collect::<Result<_>>()? })
    };
    let steps = history::of(&entries.iter().map(stage).collect::<Result<Vec<_>>>()?);
    if steps.is_empty() {
        return Err(Error::new(&store.path, format_args!("no profile has a region {region:?}")));
    }
    Ok(steps)
}
