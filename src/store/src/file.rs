//! A store's file: `/VERSION/PLATFORM/meta`, a group with attributes, and `/VERSION/PLATFORM/profiles/NAME`.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use kymo_analysis::words::list;
use kymo_hdf5::Plugin;
use kymo_hdf5::protocol::{Attribute, Member, Reply, Request};
use kymo_trace::{At, Error, Result};
use serde::Serialize;
use serde_json::Value;

use crate::input::MOST_ROWS;
use crate::profile::{About, Kind, Profile, Rows};

const SIGNATURE: &[u8; 8] = b"\x89HDF\r\n\x1a\n";
/// Groups can be linked in a circle.
const MOST_GROUPS_OF_PROFILES: usize = 10_000;
const DEEPEST_PROFILE: usize = 32;
pub(crate) const VERSION: &str = "bundle_version";
pub(crate) const PLATFORM: &str = "platform_id";
pub(crate) const MACHINE: &str = "machine_id";
pub(crate) const TIMESTAMP: &str = "timestamp";
const TOTAL_CALLS: &str = "total_calls";

/// A thread has one store open at a time.
pub struct Store {
    plugin: Plugin,
    pub path: PathBuf,
    /// Oldest first.
    pub entries: Vec<Entry>,
}

/// One version on one platform.
#[derive(Serialize)]
pub struct Entry {
    pub version: String,
    pub platform: String,
    /// The names of the two groups.
    pub version_key: String,
    pub platform_key: String,
    pub meta: About,
}

#[derive(Serialize)]
pub struct Listed {
    pub name: String,
    pub kind: Kind,
    pub row_count: usize,
}

/// The name of the group for a version or a platform.
pub(crate) fn key(name: &str) -> String {
    name.replace(['/', '\\'], "_")
}

pub(crate) fn is_hdf5(path: &Path) -> bool {
    let mut start = [0; SIGNATURE.len()];
    path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *SIGNATURE
}

impl Entry {
    pub(crate) fn group(&self) -> String {
        format!("/{}/{}", self.version_key, self.platform_key)
    }

    /// Seconds since 1970.
    pub(crate) fn timestamp(&self) -> Option<f64> {
        self.meta.get(TIMESTAMP).and_then(Value::as_f64)
    }

    fn numbers(&self) -> Option<Vec<u64>> {
        let version = self.version.strip_prefix(['v', 'V']).unwrap_or(&self.version);
        version.split('.').map(|number| number.parse().ok()).collect()
    }
}

/// By number if every version is one, such as `1.10` or `v2`. Else by when each was first saved.
fn sort(entries: &mut [Entry]) {
    if entries.iter().all(|entry| entry.numbers().is_some()) {
        entries.sort_by_cached_key(Entry::numbers);
    } else {
        entries.sort_by(|one, other| one.timestamp().unwrap_or(0.0).total_cmp(&other.timestamp().unwrap_or(0.0)));
    }
}

impl Store {
    pub fn open(plugin: Plugin, path: &Path) -> Result<Self> {
        Self::open_as(plugin, path, path, false)
    }

    /// `path` is what messages call `file`.
    pub(crate) fn open_as(plugin: Plugin, file: &Path, path: &Path, is_writable: bool) -> Result<Self> {
        if file.metadata().at(path)?.is_file() {
            File::open(file).at(path)?;
        }
        if !is_hdf5(file) {
            return Err(Error::new(path, "it is not a profile store, nor any other HDF5 file"));
        }
        let mut store = Self { plugin, path: path.into(), entries: Vec::new() };
        store.ask(Request::Open { path: file.into(), is_writable })?;
        for version_key in store.groups("")? {
            for platform_key in store.groups(&format!("/{version_key}"))? {
                store.entries.push(store.entry(version_key.clone(), platform_key)?);
            }
        }
        sort(&mut store.entries);
        Ok(store)
    }

    pub(crate) fn create_as(plugin: Plugin, file: &Path, path: &Path) -> Result<Self> {
        let store = Self { plugin, path: path.into(), entries: Vec::new() };
        store.ask(Request::Create(file.into())).map(|_| store)
    }

    pub(crate) fn ask(&self, request: Request) -> Result<Reply> {
        self.plugin.ask(&request, &[]).at(&self.path)
    }

    fn no_store(&self, cause: String) -> Error {
        Error::new(&self.path, format_args!("it is an HDF5 file, but not a profile store: {cause}"))
    }

    fn members(&self, group: &str) -> Result<Vec<(String, Member)>> {
        let Reply::Members(members) = self.ask(Request::Members(format!("{group}/")))? else { unreachable!() };
        Ok(members)
    }

    fn groups(&self, group: &str) -> Result<Vec<String>> {
        let name = |(name, member)| match member {
            Member::Group => Ok(name),
            _ => Err(self.no_store(format!("{group}/{name} is not a group"))),
        };
        self.members(group)?.into_iter().map(name).collect()
    }

    fn entry(&self, version_key: String, platform_key: String) -> Result<Entry> {
        let group = format!("/{version_key}/{platform_key}");
        if !self.members(&group)?.contains(&("meta".into(), Member::Group)) {
            return Err(self.no_store(format!("{group} has no group meta")));
        }
        let meta = self.attributes(&format!("{group}/meta"))?;
        // Further metadata may have overridden them with anything.
        let name = |attribute, own_key: &String| {
            let given = meta.get(attribute).and_then(Value::as_str);
            given.filter(|name| key(name) == *own_key).unwrap_or(own_key).to_owned()
        };
        let (version, platform) = (name(VERSION, &version_key), name(PLATFORM, &platform_key));
        Ok(Entry { version, platform, version_key, platform_key, meta })
    }

    fn attributes(&self, object: &str) -> Result<About> {
        let Reply::Attributes(attributes) = self.ask(Request::Attributes(object.into()))? else { unreachable!() };
        let value = |attribute| match attribute {
            Attribute::Text(text) => Value::from(text),
            Attribute::Integer(number) => number.into(),
            Attribute::Float(number) => number.into(),
            Attribute::Flag(flag) => flag.into(),
            Attribute::Numbers { values, .. } => values.into(),
        };
        Ok(attributes.into_iter().map(|(name, attribute)| (name, value(attribute))).collect())
    }

    pub(crate) fn set_attributes(&self, object: &str, about: &About) -> Result<()> {
        about.iter().try_for_each(|(name, value)| {
            let value = match value {
                Value::String(text) => Attribute::Text(text.replace('\0', "\\x00")),
                Value::Bool(flag) => Attribute::Flag(*flag),
                Value::Number(number) if let Some(integer) = number.as_i64() => Attribute::Integer(integer),
                Value::Number(number) if let Some(float) = number.as_f64() => Attribute::Float(float),
                other => Attribute::Text(other.to_string()),
            };
            self.ask(Request::SetAttribute { object: object.into(), name: name.clone(), value }).map(drop)
        })
    }

    /// The entries of a version, or of all, on a platform, or on all. Either may also be given by its group's name.
    pub fn select(&self, version: Option<&str>, platform: Option<&str>) -> Result<Vec<&Entry>> {
        let mut entries: Vec<_> = self.entries.iter().collect();
        let mut narrow = |noun, wanted: Option<&str>, names: fn(&Entry) -> [&String; 2]| {
            let Some(wanted) = wanted else { return Ok(()) };
            let known: indexmap::IndexSet<_> = entries.iter().map(|entry| names(entry)[0].clone()).collect();
            entries.retain(|entry| names(entry).iter().any(|name| *name == wanted));
            let others =
                if known.is_empty() { "it is empty".into() } else { format!("only {}", list(known.into_iter())) };
            if entries.is_empty() { Err(format!("it has no {noun} {wanted:?}: {others}")) } else { Ok(()) }
        };
        narrow("version", version, |entry| [&entry.version, &entry.version_key]).at(&self.path)?;
        narrow("platform", platform, |entry| [&entry.platform, &entry.platform_key]).at(&self.path)?;
        Ok(entries)
    }

    /// The profiles at any depth, by name.
    pub(crate) fn list(&self, entry: &Entry) -> Result<Vec<Listed>> {
        let top = format!("{}/profiles", entry.group());
        let (mut listed, mut groups) = (Vec::new(), Vec::new());
        match self.members(&entry.group())?.into_iter().find(|(name, _)| name == "profiles") {
            Some((_, Member::Group)) => groups.push(String::new()),
            Some(_) => return Err(self.no_store(format!("{top} is not a group"))),
            None => {}
        }
        for visited in 0.. {
            let Some(group) = groups.pop() else { break };
            if visited > MOST_GROUPS_OF_PROFILES || group.matches('/').count() > DEEPEST_PROFILE {
                return Err(self.no_store(format!("{top} has too many groups in it")));
            }
            for (name, member) in self.members(&format!("{top}/{group}"))? {
                let name = format!("{group}{name}");
                match member {
                    Member::Group => groups.push(name + "/"),
                    Member::Table { rows, columns } if let Some(kind) = Kind::with_columns(&columns) => {
                        listed.push(Listed { name, kind, row_count: rows })
                    }
                    _ => return Err(self.no_store(format!("{top}/{name} is neither cProfile's table nor Tracy's"))),
                }
            }
        }
        listed.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(listed)
    }

    fn load(&self, entry: &Entry, Listed { name, kind, row_count }: Listed) -> Result<Profile> {
        let table = format!("{}/profiles/{name}", entry.group());
        let fault = |cause: String| Error::new(&self.path, format_args!("{table}: {cause}"));
        if row_count > MOST_ROWS {
            return Err(fault(format!("it has more than {MOST_ROWS} rows")));
        }
        let wanted = kind.columns().iter().map(|&column| column.into()).collect();
        let Reply::Columns(columns) = self.ask(Request::Columns(table.clone(), wanted))? else { unreachable!() };
        let mut rows = Rows::from_columns(kind, row_count, columns).map_err(fault)?;
        rows.sort();
        let mut about = self.attributes(&table)?;
        about.remove(TOTAL_CALLS);
        let path = about.remove(kind.path_attribute()).and_then(|path| path.as_str().map(String::from));
        Ok(Profile { path: path.unwrap_or_else(|| name.clone()), name, about, rows })
    }

    /// All, or the one that is named. They are loaded one after another, as they may be many.
    pub(crate) fn profiles(&self, entry: &Entry, name: Option<&str>) -> Result<impl Iterator<Item = Result<Profile>>> {
        let wanted = self.list(entry)?.into_iter().filter(move |listed| name.is_none_or(|name| listed.name == name));
        Ok(wanted.map(|listed| self.load(entry, listed)))
    }

    pub(crate) fn write(&self, entry: &Entry, profile: &Profile) -> Result<()> {
        let table = format!("{}/profiles/{}", entry.group(), profile.name);
        self.ask(Request::CreateTable(table.clone(), profile.rows.to_columns()))?;
        let mut about = profile.about.clone();
        about.insert(profile.rows.kind().path_attribute().into(), profile.path.clone().into());
        about.insert(TOTAL_CALLS.into(), profile.rows.total_calls().into());
        self.set_attributes(&table, &about)
    }
}
