//! Finds out what kind of trace a path names, by its content, and opens it.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flate2::read::MultiGzDecoder;
use kymo_format::paths::DATABASE_EXTENSION;

use crate::foreign::{chrome, dasf};
use crate::{At, Error, Format, Progress, Result, Trace, database};

/// Enough to tell the formats apart.
const START_BYTES: u64 = 4096;
const DASF_EXTENSION: &str = "msgpack";

/// Of a directory with several runs, it takes the one named, or else the newest.
pub fn open(path: &Path, run: Option<&str>, progress: Arc<dyn Progress>) -> Result<Trace> {
    let (format, files) = match fs::metadata(path).at(path)?.is_dir() {
        true => in_directory(path).at(path)?,
        false => (of_file(path)?, vec![path.into()]),
    };
    match (format, run) {
        (Format::Kymo, _) => database::open(path, files, run, progress),
        (_, Some(_)) => Err(Error::new(path, "only kymo's own traces have runs to pick from")),
        (Format::Dasf, None) => dasf::open(files, progress),
        (Format::Chrome, None) => chrome::open(path, progress),
    }
}

pub fn is_compressed(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
}

/// The name that the file had before it was compressed.
pub fn original_path(path: &Path) -> PathBuf {
    if is_compressed(path) { path.with_extension("") } else { path.into() }
}

/// In any letter case, and before a `.gz`.
pub fn has_extension(path: &Path, wanted: &str) -> bool {
    original_path(path).extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// Opening a pipe would wait for a writer, and reading it would leave nothing for a second look.
pub(crate) fn regular_file(path: &Path) -> Result<Metadata> {
    let metadata = fs::metadata(path).at(path)?;
    metadata.is_file().then_some(metadata).ok_or_else(|| Error::new(path, "it is not a regular file"))
}

/// The content of `file`, which is `path` opened.
pub(crate) fn content<'a>(path: &Path, file: impl Read + 'a) -> Box<dyn Read + 'a> {
    if is_compressed(path) { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) }
}

fn in_directory(directory: &Path) -> io::Result<(Format, Vec<PathBuf>)> {
    let mut paths = fs::read_dir(directory)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    let has = |extension| paths.iter().any(|path| has_extension(path, extension));
    let is_dasf = !has(DATABASE_EXTENSION) && has(DASF_EXTENSION);
    paths.retain(|path| has_extension(path, if is_dasf { DASF_EXTENSION } else { DATABASE_EXTENSION }));
    Ok((if is_dasf { Format::Dasf } else { Format::Kymo }, paths))
}

/// What is none of the others is left to kymo's own reader, which says what is wrong with it.
fn of_file(path: &Path) -> Result<Format> {
    regular_file(path)?;
    let mut start = Vec::new();
    // A fault shows again when the file is read.
    let _ = content(path, File::open(path).at(path)?).take(START_BYTES).read_to_end(&mut start);
    Ok(match () {
        () if has_extension(path, DATABASE_EXTENSION) => Format::Kymo,
        // Only DASF's file can be empty and sound.
        () if start.is_empty() => {
            if has_extension(path, DASF_EXTENSION) {
                Format::Dasf
            } else {
                Format::Kymo
            }
        }
        () if dasf::starts(&start) => Format::Dasf,
        () if chrome::starts(&start) || has_extension(path, "json") => Format::Chrome,
        () => Format::Kymo,
    })
}
