//! Deletes a trace of Paraver or Dimemas, with its labels.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;

use crate::{About, Error, Result, remove_if_there, say};

const LABEL_EXTENSIONS: [&str; 2] = ["pcf", "row"];
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// The header starts within these, after any blank lines.
const START_BYTES: u64 = 4096;

struct Format {
    extension: &'static str,
    name: &'static str,
    /// In lower case.
    starts: [&'static str; 2],
}

static FORMATS: [Format; 2] = [
    Format { extension: "prv", name: "Paraver", starts: ["#paraver", "new format"] },
    Format { extension: "dim", name: "Dimemas", starts: ["#dimemas:", "sddfa"] },
];

/// A file that is named as such a trace.
pub struct Trace<'a> {
    path: &'a Path,
    stem: &'a OsStr,
    format: &'static Format,
}

/// The name without this extension, which may be in any letter case.
fn stem_before<'a>(name: &'a OsStr, extension: &str) -> Option<&'a OsStr> {
    Path::new(name).extension().filter(|found| found.eq_ignore_ascii_case(extension)).and(Path::new(name).file_stem())
}

impl<'a> Trace<'a> {
    pub fn named(path: &'a Path) -> Option<Self> {
        let name = path.file_name().filter(|_| path.is_file())?;
        let name = stem_before(name, "gz").unwrap_or(name);
        FORMATS.iter().find_map(|format| Some(Self { path, stem: stem_before(name, format.extension)?, format }))
    }

    /// The labels stay for as long as another trace of the same stem needs them.
    pub fn remove(&self) -> Result<()> {
        if !self.starts_right().about(self.path)? {
            return Err(Error::new(self.path, format!("it is not a {} trace; nothing was removed", self.format.name)));
        }
        let mut labels = self.neighbours().about(self.path)?;
        let sharer =
            labels.iter().find(|path| Trace::named(path).is_some_and(|other| self.shares_with(&other))).cloned();
        labels.retain(|path| self.has_label(path));
        match sharer.filter(|_| !labels.is_empty()) {
            Some(other) => say(format_args!("{}: its labels stay for {}", self.path.display(), other.display())),
            None => labels.iter().try_for_each(|path| remove_if_there(path))?,
        }
        // It goes last, so that a second attempt still finds its labels.
        remove_if_there(self.path)
    }

    /// The other files in its directory whose names start with its stem.
    fn neighbours(&self) -> io::Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        for entry in fs::read_dir(self.path.with_file_name("."))? {
            let name = entry?.file_name();
            if name.as_encoded_bytes().starts_with(self.stem.as_encoded_bytes())
                && Some(&*name) != self.path.file_name()
            {
                paths.push(self.path.with_file_name(name));
            }
        }
        paths.sort();
        Ok(paths)
    }

    /// One that can't be read may still be a trace.
    fn shares_with(&self, other: &Trace<'_>) -> bool {
        other.stem == self.stem && other.starts_right().unwrap_or(true)
    }

    fn has_label(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default();
        LABEL_EXTENSIONS.iter().any(|extension| stem_before(name, extension) == Some(self.stem)) && !path.is_dir()
    }

    /// A file that is cut off before the end of its first word passes, as that is what a full disk leaves.
    fn starts_right(&self) -> io::Result<bool> {
        let (mut file, mut start) = (BufReader::new(File::open(self.path)?), Vec::new());
        if !file.fill_buf()?.starts_with(&GZIP_MAGIC) {
            file.take(START_BYTES).read_to_end(&mut start)?;
        } else if MultiGzDecoder::new(file).take(START_BYTES).read_to_end(&mut start).is_err() && start.is_empty() {
            return Ok(false);
        }
        let is_whole = (start.len() as u64) < START_BYTES;
        let text = String::from_utf8_lossy(&start).to_ascii_lowercase();
        let text = text.trim_start_matches('\u{feff}').trim_start();
        Ok(self.format.starts.iter().any(|word| text.starts_with(word) || is_whole && word.starts_with(text)))
    }
}
