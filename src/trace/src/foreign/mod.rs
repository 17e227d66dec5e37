//! Readers of other tools' formats, in which every event brings its own time, process and thread.

pub mod chrome;
pub mod dasf;
mod samples;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::fast::FixedState;
use indexmap::{Equivalent, IndexMap};
use kymo_format::general::Phase;
use kymo_format::{MAX_NAME_BYTES, MAX_NAME_ID};

use crate::given::{GivenTracks, Key};
use crate::input::{Watched, content, regular_file};
use crate::loose::LooseEvent;
use crate::{At, Format, LAST_TIME, Name, NameId, Progress, Result, Trace, arguments};

/// Times may be negative, and are sorted with this added.
const BIAS: i64 = LAST_TIME as i64;
/// More than the largest computers run at once.
const MAX_THREADS: usize = 1 << 24;

/// What is wrong with one event, as the end of a sentence that says where it is.
type Fault = String;

#[derive(Hash)]
struct NameKey<'a>(&'a str, &'a str);

impl Equivalent<(String, String)> for NameKey<'_> {
    fn equivalent(&self, (text, category): &(String, String)) -> bool {
        self.0 == text && self.1 == category
    }
}

/// Makes a trace out of events as they are read.
struct Importer {
    trace: Trace,
    /// By text and category.
    names: IndexMap<(String, String), Name, FixedState>,
    tracks: GivenTracks,
}

impl Importer {
    fn new(format: Format, files: Vec<PathBuf>, progress: Arc<dyn Progress>) -> Result<Self> {
        let bytes = files.iter().map(|path| Ok(regular_file(path)?.len())).sum::<Result<u64>>()?;
        progress.begin("sorting", bytes);
        let trace = Trace { files, ..Trace::empty(format, Arc::default(), progress) };
        Ok(Self { tracks: GivenTracks::new(&trace.scratch), names: IndexMap::default(), trace })
    }

    /// The file's content. Reading it shows as progress.
    fn read(&self, path: &Path) -> Result<Box<dyn Read>> {
        Ok(content(Watched(File::open(path).at(path)?, self.trace.progress.clone())))
    }

    fn name(&mut self, text: &str, category: &str) -> std::result::Result<NameId, Fault> {
        match self.names.get_index_of(&NameKey(text, category)) {
            Some(id) => Ok(id as NameId),
            None if text.len().max(category.len()) > MAX_NAME_BYTES => Err("a name is past the limit of 1 MiB".into()),
            None if self.names.len() >= MAX_NAME_ID as usize => {
                Err(format!("it is past the limit of {MAX_NAME_ID} names"))
            }
            None => Ok(self.names.insert_full((text.into(), category.into()), Name::default()).0 as NameId),
        }
    }

    /// A time as it is sorted.
    fn time(ns: i128) -> std::result::Result<u64, Fault> {
        let within = i64::try_from(ns).ok().filter(|ns| ns.unsigned_abs() < LAST_TIME);
        within.map(|ns| (ns + BIAS) as u64).ok_or_else(|| "a time is past the limit of 146 years".into())
    }

    fn add(&mut self, place: (Key, Key), event: LooseEvent, packed: &[u8]) -> std::result::Result<(), Fault> {
        if packed.len() > arguments::MAX_BYTES {
            return Err("an event's arguments are past the limit of 16 MiB".into());
        }
        if self.tracks.len() >= MAX_THREADS {
            return Err(format!("it is past the limit of {MAX_THREADS} threads"));
        }
        if event.phase == Phase::Counter {
            self.names[event.name as usize].counter.get_or_insert_default().include(event.value);
        }
        self.tracks.add(place, event, packed).map_err(|failure| failure.to_string())
    }

    fn finish(mut self, repeats_are_ends: bool) -> Result<Trace> {
        let name = |((text, category), name)| Name { text, category, ..name };
        self.trace.names = self.names.into_iter().map(name).chain([Name::stand_in()]).collect();
        let zero = self.tracks.first_time().unwrap_or(BIAS as u64);
        self.trace.origin = zero as i64 - BIAS;
        self.tracks.add_to(&mut self.trace, zero, repeats_are_ends).map(|()| self.trace)
    }
}
