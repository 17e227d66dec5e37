//! Adds profiles, all or nothing: a copy of the store is changed, and then takes its place.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use kymo_analysis::words::list;
use kymo_format::lock::Lock;
use kymo_hdf5::Plugin;
use kymo_hdf5::protocol::Request;
use kymo_trace::{At, Error, Result};
use serde::Deserialize;
use serde_json::Value;

use crate::file::{MACHINE, PLATFORM, TIMESTAMP, VERSION, key};
use crate::{About, Entry, Kind, Profile, Store, machine};

/// Long enough to copy a store of some gigabytes. A job on another node that holds it for longer is taken for dead.
const PATIENCE: Duration = Duration::from_secs(120);
const LONGEST_NAME_BYTES: usize = 4096;

#[derive(Deserialize)]
pub struct Addition {
    pub version: String,
    /// These two are detected unless given.
    pub platform: Option<String>,
    pub machine: Option<String>,
    pub meta: About,
    pub replace: bool,
    pub profiles: Vec<Profile>,
}

pub struct Added {
    pub platform: String,
    pub warnings: Vec<String>,
}

/// A number or a flag if it reads back as it was typed, and else text: `1.10` is a version.
pub fn typed(text: &str) -> Value {
    let value = text.parse::<Value>().ok().filter(|value| value.is_number() || value.is_boolean());
    value.filter(|value| serde_json::to_string(value).is_ok_and(|again| again == text)).unwrap_or_else(|| text.into())
}

/// In HDF5, `.` is the group itself.
fn check_name(noun: &str, name: &str) -> std::result::Result<(), String> {
    match name {
        "" | "." => Err(format!("{name:?} can't be the name of a {noun}")),
        _ if name.contains('\0') => Err(format!("the name of a {noun} can't hold a NUL")),
        _ if name.len() > LONGEST_NAME_BYTES => Err(format!("a {noun}'s name is over {LONGEST_NAME_BYTES} bytes long")),
        _ => Ok(()),
    }
}

impl Addition {
    fn check(&self, platform: &str) -> std::result::Result<(), String> {
        check_name("version", &self.version)?;
        check_name("platform", platform)?;
        self.meta.keys().try_for_each(|name| check_name("key", name))?;
        let mut paths = HashMap::new();
        self.profiles.iter().try_for_each(|Profile { name, path, .. }| {
            name.split('/').try_for_each(|part| check_name("profile", part))?;
            let Some(other) = paths.insert(name, path) else { return Ok(()) };
            Err(format!("{other} and {path} would both be called {name:?}; add them one by one, with --name"))
        })
    }

    /// The machine, and what is known of it. A trace may well have been recorded on another than this one.
    fn machine(&self) -> (String, About) {
        let host = self.profiles.first().and_then(|profile| profile.about.get(MACHINE)?.as_str());
        let name = self.machine.clone().or(host.map(String::from)).unwrap_or_else(machine::name);
        let facts = if name == machine::name() && self.machine.is_none() { machine::meta() } else { About::new() };
        (name, facts)
    }

    /// Finds the entry or makes it, and brings its metadata up to date.
    fn enter(&self, store: &mut Store, platform: &str, now: f64) -> Result<Entry> {
        let (version_key, platform_key) = (key(&self.version), key(platform));
        let siblings = || store.entries.iter().filter(|entry| entry.version_key == version_key);
        let other_version = siblings().map(|entry| (&entry.version, self.version.as_str()));
        let other_platform = siblings().filter(|entry| entry.platform_key == platform_key);
        let mut names = other_version.chain(other_platform.map(|entry| (&entry.platform, platform)));
        if let Some((taken, given)) = names.find(|(taken, given)| taken != given) {
            let cause = format!("{given:?} would share its group with {taken:?}, which is there; choose another name");
            return Err(Error::new(&store.path, cause));
        }
        let is_new = siblings().all(|entry| entry.platform_key != platform_key);
        let (version, platform) = (self.version.clone(), platform.to_owned());
        let mut entry = Entry { version, platform, version_key, platform_key, meta: About::new() };
        let group = format!("{}/meta", entry.group());
        if is_new {
            store.ask(Request::CreateGroup(group.clone()))?;
            let (machine, facts) = self.machine();
            let names = [(MACHINE, machine), (VERSION, entry.version.clone()), (PLATFORM, entry.platform.clone())];
            entry.meta = facts;
            entry.meta.extend(names.map(|(attribute, name)| (attribute.into(), name.into())));
            entry.meta.insert(TIMESTAMP.into(), now.into());
        }
        entry.meta.extend(self.meta.clone());
        store.set_attributes(&group, &entry.meta).map(|()| entry)
    }

    fn apply(&mut self, store: &mut Store, platform: &str) -> Result<Vec<String>> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
        let entry = self.enter(store, platform, now)?;
        let names: HashSet<_> = self.profiles.iter().map(|profile| &profile.name).collect();
        let (taken, kept): (Vec<_>, Vec<_>) =
            store.list(&entry)?.into_iter().partition(|old| names.contains(&old.name));
        let place = format!("version {} on {platform}", self.version);
        if !taken.is_empty() && !self.replace {
            let names = list(taken.into_iter().map(|old| format!("{:?}", old.name)));
            let advice = "--replace replaces a profile, and --name gives the new one another name";
            return Err(Error::new(&store.path, format_args!("{place} already has {names}; {advice}")));
        }
        for old in &taken {
            store.ask(Request::Unlink(format!("{}/profiles/{}", entry.group(), old.name)))?;
        }
        let machine = self.machine.clone().unwrap_or_else(machine::name);
        for profile in &mut self.profiles {
            profile.rows.sort();
            profile.about.insert(TIMESTAMP.into(), now.into());
            if self.machine.is_some() || !profile.about.contains_key(MACHINE) {
                profile.about.insert(MACHINE.into(), machine.clone().into());
            }
            store.write(&entry, profile)?;
        }
        let kinds = || kept.iter().map(|old| old.kind).chain(self.profiles.iter().map(|new| new.rows.kind()));
        let is_mixed = [Kind::CProfile, Kind::Tracy].iter().all(|kind| kinds().any(|other| other == *kind));
        let mixed = format!("{place} mixes cProfile's profiles with Tracy's or traces, which TheBundle can't read");
        Ok(is_mixed.then_some(mixed).into_iter().collect())
    }

    pub fn add_to(mut self, plugin: Plugin, path: &Path) -> Result<Added> {
        let platform = self.platform.clone().unwrap_or_else(machine::platform);
        self.check(&platform).at(path)?;
        let target = real_path(path)?;
        let (Some(directory), Some(name)) = (target.parent(), target.file_name()) else {
            return Err(Error::new(path, "it is not a profile store"));
        };
        let exists = || target.try_exists().at(path);
        if exists()? {
            // What is no store is not even copied, and a read-only one is not replaced.
            Store::open_as(plugin, &target, path, false)?.ask(Request::Close)?;
            File::options().write(true).open(&target).at(path)?;
        }
        let lock = Lock::take(directory, &format!(".{}", name.to_string_lossy()), PATIENCE).at(path)?;
        let draft = lock.draft();
        let mut store = match exists()? {
            true => fs::copy(&target, &draft).at(path).and_then(|_| Store::open_as(plugin, &draft, path, true))?,
            false => Store::create_as(plugin, &draft, path)?,
        };
        let warnings = self.apply(&mut store, &platform)?;
        store.ask(Request::Close)?;
        match lock.commit(&target) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Err(Error::new(path, "this took so long that another job has taken its turn; nothing was added"))
            }
            outcome => outcome.at(path).map(|()| Added { platform, warnings }),
        }
    }
}

/// All ways to one store must lead to one lock, and a link stays a link.
fn real_path(path: &Path) -> Result<PathBuf> {
    let mut path = std::path::absolute(path).at(path)?;
    match path.canonicalize() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            while let Ok(next) = path.read_link() {
                path.set_file_name(next);
            }
            path.parent().unwrap_or(&path).metadata().at(&path).map(|_| path)
        }
        real => real.at(path),
    }
}
