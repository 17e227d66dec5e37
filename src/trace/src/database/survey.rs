//! Finds a trace's databases, and reads just enough of each to say whose it is.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use kymo_format::fold::Leftovers;
use kymo_format::record::{Header, Rank, Record, header_version, starts_like_frame};
use kymo_format::scan::{Bytes, Item, Scanner};
use kymo_format::{MAX_RANKS, VERSION, paths};
use rayon::prelude::*;

use crate::crew::Crew;
use crate::input::{is_compressed, original_path, regular_file};
use crate::scratch::Scratch;
use crate::{At, Error, Result};

/// The header is in here, and so is the rank unless the program recorded much before `MPI_Init`.
const SURVEY_BYTES: u64 = 1 << 20;

#[derive(Clone)]
pub struct Database {
    pub path: PathBuf,
    /// Where a compressed file has been unpacked to.
    pub unpacked: Option<Range<u64>>,
    pub length: u64,
    pub header: Box<Header>,
    /// What MPI itself said.
    pub rank: Option<Rank>,
}

/// A file that can't be read as a database.
pub struct Refusal {
    pub error: Error,
    pub is_newer: bool,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self { error, is_newer: false }
    }
}

impl Refusal {
    pub fn is_of(&self, run: &str) -> bool {
        let name = self.error.path.file_name().unwrap_or_default().to_string_lossy();
        name.split_once('-').is_some_and(|(prefix, _)| prefix == run)
    }
}

/// The bytes of a database, or of a ring file.
pub enum Content<'a> {
    File(File),
    Unpacked(&'a Scratch, Range<u64>),
}

impl Content<'_> {
    pub fn length(&self) -> io::Result<u64> {
        match self {
            Self::File(file) => Ok(file.metadata()?.len()),
            Self::Unpacked(_, place) => Ok(place.end - place.start),
        }
    }
}

impl Bytes for Content<'_> {
    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        match self {
            Self::File(file) => file.fill(buffer, offset),
            Self::Unpacked(_, place) if offset.saturating_add(buffer.len() as u64) > place.end - place.start => {
                Err(io::ErrorKind::UnexpectedEof.into())
            }
            Self::Unpacked(scratch, place) => scratch.fill(buffer, place.start + offset),
        }
    }
}

impl Database {
    pub fn open<'a>(&self, scratch: &'a Scratch) -> Result<Content<'a>> {
        match &self.unpacked {
            Some(place) => Ok(Content::Unpacked(scratch, place.clone())),
            None => File::open(&self.path).map(Content::File).at(&self.path),
        }
    }

    /// What its process did not flush.
    pub fn leftovers(&self, scratch: &Scratch) -> Result<Leftovers> {
        let original = original_path(&self.path);
        let mut leftovers = Leftovers::of(&original, &self.header);
        let compressed = paths::ring_beside(&original).with_added_extension("gz");
        if !leftovers.has_rings && compressed.is_file() {
            let place = unpack(&compressed, scratch)?;
            let length = place.end - place.start;
            match leftovers.add_rings(&Content::Unpacked(scratch, place), length, &self.header) {
                Ok(()) => leftovers.has_rings = true,
                Err(fault) => leftovers.faults.push(Error::new(&compressed, fault).to_string()),
            }
            leftovers.files.push(compressed);
        }
        Ok(leftovers)
    }
}

/// Reads a compressed file as far as it is intact. What is then missing shows as a cut.
struct Intact(MultiGzDecoder<File>);

impl Read for Intact {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(self.0.read(buffer).unwrap_or(0))
    }
}

fn unpack(path: &Path, scratch: &Scratch) -> Result<Range<u64>> {
    scratch.append_all(Intact(MultiGzDecoder::new(File::open(path).at(path)?)))
}

/// Gives at least one database, out of the `paths` that the trace at `path` has.
pub fn survey(
    path: &Path,
    paths: Vec<PathBuf>,
    scratch: &Scratch,
    crew: &Crew,
) -> Result<(Vec<Database>, Vec<Refusal>)> {
    let (mut databases, mut refused) = (Vec::new(), Vec::new());
    // Each member needs its own copy of a compressed one, and its own words for a refusal.
    let known = crew.prepare(&paths, |path| {
        let Database { length, header, rank, .. } =
            (!is_compressed(path)).then(|| identify(path.clone(), scratch))?.ok()?;
        Some((length, header, rank))
    })?;
    let identify = |(path, known)| match known {
        Some((length, header, rank)) => Ok(Database { path, unpacked: None, length, header, rank }),
        None => identify(path, scratch),
    };
    for outcome in paths.into_par_iter().zip(known).map(identify).collect::<Vec<_>>() {
        match outcome {
            Ok(database) => databases.push(database),
            Err(refusal) => refused.push(refusal),
        }
    }
    match (databases.is_empty(), refused.first()) {
        (true, Some(refusal)) => Err(refusal.error.clone()),
        (true, None) => Err(Error::new(path, "it is not a kymo trace: there is no database in it")),
        _ => Ok((databases, refused)),
    }
}

fn identify(path: PathBuf, scratch: &Scratch) -> std::result::Result<Database, Refusal> {
    let metadata = regular_file(&path)?;
    let file = File::open(&path).at(&path)?;
    if !is_compressed(&path) {
        let (header, rank) = read_start(&path, &file, metadata.len())?;
        return Ok(Database { path, unpacked: None, length: metadata.len(), header, rank });
    }
    let mut start = Vec::new();
    let read = MultiGzDecoder::new(file).take(SURVEY_BYTES).read_to_end(&mut start);
    if start.is_empty() && metadata.len() > 0 {
        read.at(&path)?;
    }
    let (header, rank) = read_start(&path, &start[..], start.len() as u64)?;
    let place = unpack(&path, scratch)?;
    Ok(Database { path, length: place.end - place.start, unpacked: Some(place), header, rank })
}

fn read_start<B: Bytes + ?Sized>(
    path: &Path,
    bytes: &B,
    length: u64,
) -> std::result::Result<(Box<Header>, Option<Rank>), Refusal> {
    let mut scanner = Scanner::new(bytes, length.min(SURVEY_BYTES));
    let (mut header, mut rank) = (None, None);
    while rank.is_none()
        && let Some(item) = scanner.next_item().at(path)?
    {
        let Item::Frame { content, .. } = item else { continue };
        if let Some(version) = header_version(content).filter(|&version| version > VERSION) {
            let cause = format!("it has format version {version}, from a newer kymo; this one reads up to {VERSION}");
            return Err(Refusal { error: Error::new(path, cause), is_newer: true });
        }
        match Record::decode(content) {
            Ok(Some(Record::Header(found))) => header = header.or(Some(found)),
            Ok(Some(Record::Rank(found))) => rank = Some(found),
            _ => {}
        }
    }
    let Some(header) = header else {
        let start = &mut [0; 8][..length.min(8) as usize];
        bytes.fill(start, 0).at(path)?;
        let cause = match length {
            0 => "it is empty",
            _ if starts_like_frame(start) => "its header is cut off or damaged",
            _ => "it is not a kymo trace",
        };
        return Err(Error::new(path, cause).into());
    };
    [header.launched_as, rank].into_iter().flatten().try_for_each(|rank| check_rank(path, rank))?;
    Ok((header, rank))
}

pub fn check_rank(path: &Path, Rank { rank, size }: Rank) -> Result<()> {
    match rank < MAX_RANKS && size <= MAX_RANKS {
        true => Ok(()),
        false => {
            Err(Error::new(path, format_args!("it is of rank {rank} of {size}, past the limit of {MAX_RANKS} ranks")))
        }
    }
}
