//! Reads the text that `perf script` writes. It is read once, so it may come from a pipe.

mod lines;
mod piece;
mod store;
mod texts;

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::Arc;

use self::lines::Head;
use self::piece::{Piece, Strange};
use self::store::Store;
use crate::input::{Watched, content, text};
use crate::pieces::{Pieces, in_rounds};
use crate::samples::HOW_TO_SAMPLE;
use crate::{At, Error, Format, Name, Progress, Result, Silent, Trace};

/// The path that stands for the standard input.
pub const STDIN: &str = "-";
/// How `perf.data` starts.
const RECORDING_MAGIC: &[u8] = b"PERFILE2";

pub fn starts(start: &[u8]) -> bool {
    let mut decoded = Vec::new();
    // What could be decoded is enough.
    let _ = text(start).read_to_end(&mut decoded);
    let is_telling = |line: &[u8]| line.starts_with(b"# captured on") || Head::parse(line).is_some();
    start.starts_with(RECORDING_MAGIC) || decoded.split(|byte| b"\r\n".contains(byte)).any(is_telling)
}

pub fn open(path: &Path, progress: Arc<dyn Progress>) -> Result<Trace> {
    let mut trace = Trace::empty(Format::PerfScript, Arc::default(), progress);
    let is_stdin = path == Path::new(STDIN);
    trace.path = if is_stdin { "standard input".into() } else { path.into() };
    let file = if is_stdin { io::stdin().as_fd().try_clone_to_owned().map(File::from) } else { File::open(path) };
    let (metadata, file) = file.and_then(|file| Ok((file.metadata()?, file))).at(&trace.path)?;
    trace.files.extend((metadata.is_file() && !is_stdin).then(|| path.into()));
    let watcher = if metadata.is_file() { trace.progress.clone() } else { Arc::new(Silent) };
    watcher.begin("reading", metadata.len());

    let (mut source, mut magic) = (text(content(Watched(file, watcher))), Vec::new());
    source.by_ref().take(RECORDING_MAGIC.len() as u64).read_to_end(&mut magic).at(&trace.path)?;
    if magic == RECORDING_MAGIC {
        return Err(Error::new(&trace.path, "it is perf's binary recording; give what `perf script -i` makes of it"));
    }
    let (mut texts, mut store) = (Pieces::new(magic.chain(source)), Store::default());
    let fill = |text: &mut Vec<u8>| texts::fill(&mut texts, text).at(&trace.path).map(|()| !texts.is_over);
    in_rounds(fill, Piece::read, |piece| store.add(piece, &trace))?;

    let Strange { count, first } = store.strange;
    let strange = format!("line {first} is no part of a sample, which starts `COMM TID SECONDS: PERIOD EVENT:`");
    if store.is_empty() {
        let cause = if count > 0 { format!(": {strange}") } else { String::new() };
        return Err(Error::new(&trace.path, format_args!("it has no samples{cause}. {HOW_TO_SAMPLE}")));
    }
    let cut = texts.is_cut.then(|| format!("it is cut off; the samples before line {} are read", store.lines + 1));
    let faults = (count > 0).then(|| format!("{strange}; left out {count} such")).into_iter().chain(cut);
    trace.unreadable = faults.map(|fault| format!("{}: {fault}", trace.path.display())).collect();
    trace.names.push(Name::stand_in());
    store.finish(&mut trace);
    Ok(trace)
}
