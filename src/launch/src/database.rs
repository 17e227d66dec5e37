//! Finds and opens a trace's databases, as far as looking after them needs.

use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use kymo_format::paths::{self, DATABASE_EXTENSION};
use kymo_format::record::{Header, Record, header_version};
use kymo_format::scan::{Item, Scanner};

use crate::{About, Error, Result};

/// Both copies of any header are within this many bytes, which spares searching all of a foreign file.
const HEADER_REACH: u64 = 64 << 10;

/// The databases in a directory whose names start with `prefix`.
pub fn all_in(directory: &Path, prefix: &str) -> io::Result<Vec<PathBuf>> {
    let mut databases = with_extension(directory, DATABASE_EXTENSION)?;
    databases.retain(|path| path.file_name().is_some_and(|name| name.as_bytes().starts_with(prefix.as_bytes())));
    Ok(databases)
}

pub fn with_extension(directory: &Path, extension: &str) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(directory)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|found| found == extension));
    paths.sort();
    Ok(paths)
}

/// The databases of a trace directory, or the one that `trace` is.
pub fn all_of(trace: &Path) -> Result<Vec<PathBuf>> {
    match fs::metadata(trace).about(trace)?.is_dir() {
        true => all_in(trace, "").about(trace),
        false => Ok(vec![trace.into()]),
    }
}

pub fn not_a_trace(trace: &Path) -> Error {
    Error::new(trace, "it is not a kymo trace")
}

pub struct Database {
    pub path: PathBuf,
    pub header: Box<Header>,
}

impl Database {
    /// Gives `None` for a file that has no header.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        let header = if path.is_file() { read_header(path).about(path)? } else { None };
        Ok(header.map(|header| Self { path: path.into(), header }))
    }

    /// Whether any file holds what the database may lack.
    pub fn has_leftovers(&self) -> bool {
        paths::rings(&self.path, &self.header).chain([paths::totals_beside(&self.path)]).any(|path| path.exists())
    }

    pub fn has_ended(&self) -> Result<bool> {
        let search = || {
            let file = File::open(&self.path)?;
            let mut scanner = Scanner::new(&file, file.metadata()?.len());
            while let Some(item) = scanner.next_item()? {
                if let Item::Frame { content, .. } = item
                    && let Ok(Some(Record::End(_))) = Record::decode(content)
                {
                    return Ok(true);
                }
            }
            Ok(false)
        };
        search().about(&self.path)
    }

    /// Such as "process 7 on node3".
    pub fn owner(&self) -> String {
        format!("process {} on {}", self.header.owner.pid, self.header.host.escape_debug())
    }
}

fn read_header(path: &Path) -> io::Result<Option<Box<Header>>> {
    let file = File::open(path)?;
    let mut scanner = Scanner::new(&file, file.metadata()?.len().min(HEADER_REACH));
    while let Some(item) = scanner.next_item()? {
        let Item::Frame { content, .. } = item else { continue };
        if header_version(content).is_some_and(|version| version > kymo_format::VERSION) {
            return Err(io::Error::other("it is from a newer kymo"));
        }
        if let Ok(Some(Record::Header(header))) = Record::decode(content) {
            return Ok(Some(header));
        }
    }
    Ok(None)
}
