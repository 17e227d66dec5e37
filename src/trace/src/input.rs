//! Finds out what kind of trace a path names, by its content, and opens it.

use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use kymo_format::paths::DATABASE_EXTENSION;
use md5::{Digest, Md5};

use crate::crew::Crew;
use crate::foreign::{chrome, dasf};
use crate::{At, Error, Format, Progress, Result, Trace, database, paraver, perf};

/// Enough to tell the formats apart.
const START_BYTES: u64 = 4096;
const DASF_EXTENSION: &str = "msgpack";

/// Of a directory with several runs, it takes the one named, or else the newest.
pub fn open(path: &Path, run: Option<&str>, progress: Arc<dyn Progress>) -> Result<Trace> {
    open_as(identify(path)?, path, run, progress, &Crew::default())
}

fn open_as(
    (format, files): (Format, Vec<PathBuf>),
    path: &Path,
    run: Option<&str>,
    progress: Arc<dyn Progress>,
    crew: &Crew,
) -> Result<Trace> {
    let trace = match (format, run) {
        (Format::Kymo, _) => database::open(path, files, run, progress, crew.clone()),
        (_, Some(_)) => Err(Error::new(path, "only kymo's own traces have runs to pick from")),
        (Format::PerfScript, None) => return perf::open(path, progress),
        (Format::Dasf, None) => dasf::open(files, progress),
        (Format::Chrome, None) => chrome::open(path, progress),
        (Format::Paraver, None) => paraver::reader::open(path, progress),
    };
    trace.map(|trace| Trace { path: path.into(), ..trace })
}

/// The same by a whole crew. Any other format than kymo's is opened by the lead alone, and a helper gets `None`.
pub fn open_together(
    path: &Path,
    run: Option<&str>,
    progress: Arc<dyn Progress>,
    crew: &Crew,
) -> Result<Option<Trace>> {
    let found = (!crew.is_helper()).then(|| identify(path)).transpose()?;
    let own = found.as_ref().filter(|(format, _)| *format == Format::Kymo);
    let shared: Option<Vec<OsString>> = crew.agree(own.map(|(_, files)| files.iter().map(Into::into).collect()))?;
    let found = shared.map(|files| (Format::Kymo, files.into_iter().map(Into::into).collect())).or(found);
    found.map(|found| open_as(found, path, run, progress, crew)).transpose()
}

/// The same where only samples are wanted: a pipe, or a file of no known kind, is taken for `perf script` text.
pub fn open_samples(path: &Path, run: Option<&str>, progress: Arc<dyn Progress>) -> Result<Trace> {
    let is_unknown = |format| format == Format::Kymo && !has_extension(path, DATABASE_EXTENSION);
    match fs::metadata(path) {
        Ok(file) if !file.is_dir() && (!file.is_file() || is_unknown(of_file(path)?)) => perf::open(path, progress),
        _ => open(path, run, progress),
    }
}

fn identify(path: &Path) -> Result<(Format, Vec<PathBuf>)> {
    if path == Path::new(perf::STDIN) {
        return Ok((Format::PerfScript, Vec::new()));
    }
    match fs::metadata(path).at(path)?.is_dir() {
        true => in_directory(path).at(path),
        false => Ok((of_file(path)?, vec![path.into()])),
    }
}

impl Trace {
    /// Of the file that was given, as it is stored.
    pub fn md5(&self) -> Result<String> {
        if self.files.is_empty() {
            return Err(Error::new(&self.path, "it can't be read again for its MD5"));
        }
        self.progress.begin("hashing", regular_file(&self.path)?.len());
        let (mut file, mut digest) =
            (Watched(File::open(&self.path).at(&self.path)?, self.progress.clone()), Md5::new());
        io::copy(&mut file, &mut digest).at(&self.path)?;
        Ok(format!("{:x}", digest.finalize()))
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

/// What is in a file, whether or not it is compressed. A failure shows when that is read.
pub fn content<'a>(file: impl Read + 'a) -> Box<dyn Read + 'a> {
    let mut file = BufReader::with_capacity(64 << 10, file);
    let is_gzip = file.fill_buf().is_ok_and(|start| start.starts_with(&[0x1f, 0x8b, 8]));
    if is_gzip { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) }
}

/// Text without its byte order mark, in UTF-8 if the mark named another encoding.
pub fn text<R: Read>(bytes: R) -> impl Read {
    DecodeReaderBytesBuilder::new().strip_bom(true).build(bytes)
}

/// All of a small text, with LF at the ends of its lines. `limit` is in MiB.
pub fn small_text(file: File, path: &Path, limit: u64) -> Result<String> {
    let mut bytes = Vec::new();
    if text(file).take((limit << 20) + 1).read_to_end(&mut bytes).at(path)? as u64 > limit << 20 {
        return Err(Error::new(path, format_args!("it is past the limit of {limit} MiB")));
    }
    Ok(String::from_utf8_lossy(&bytes).replace("\r\n", "\n").replace('\r', "\n"))
}

/// A file whose reading shows as progress.
pub(crate) struct Watched(pub File, pub Arc<dyn Progress>);

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&bytes| self.1.advance(bytes as u64))
    }
}

fn in_directory(directory: &Path) -> io::Result<(Format, Vec<PathBuf>)> {
    let mut paths = fs::read_dir(directory)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    let has = |extension| paths.iter().any(|path| has_extension(path, extension));
    let is_dasf = !has(DATABASE_EXTENSION) && has(DASF_EXTENSION);
    paths.retain(|path| has_extension(path, if is_dasf { DASF_EXTENSION } else { DATABASE_EXTENSION }));
    Ok((if is_dasf { Format::Dasf } else { Format::Kymo }, paths))
}

/// Whether it holds kymo's databases or DASF's.
pub fn is_trace_directory(path: &Path) -> bool {
    in_directory(path).is_ok_and(|(_, files)| !files.is_empty())
}

/// What is none of the others is left to kymo's own reader, which says what is wrong with it.
fn of_file(path: &Path) -> Result<Format> {
    regular_file(path)?;
    let mut start = Vec::new();
    // A fault shows again when the file is read.
    let _ = content(File::open(path).at(path)?).take(START_BYTES).read_to_end(&mut start);
    Ok(match () {
        () if has_extension(path, DATABASE_EXTENSION) => Format::Kymo,
        () if has_extension(path, "prv") => Format::Paraver,
        // Only DASF's file can be empty and sound.
        () if start.is_empty() => {
            if has_extension(path, DASF_EXTENSION) {
                Format::Dasf
            } else {
                Format::Kymo
            }
        }
        () if dasf::starts(&start) => Format::Dasf,
        // A thread's name may start with a bracket, as JSON does.
        () if perf::starts(&start) && !has_extension(path, "json") => Format::PerfScript,
        () if chrome::starts(&start) || has_extension(path, "json") => Format::Chrome,
        () if paraver::reader::starts(&start) => Format::Paraver,
        () => Format::Kymo,
    })
}
