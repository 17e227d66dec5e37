//! Opens a `.prv` with its `.pcf` and `.row`. The text is read once, and its records are kept by thread.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::fields::PADDING;
use super::header::MAGIC;
use super::numbers::event;
use super::piece::{Context, MOST_COMMENTS, Piece};
use super::{Builder, Header, Labels, regions};
use crate::input::{Watched, content, original_path, regular_file, text};
use crate::{At, Error, Format, Progress, Result, Trace};

/// Small enough for the processor's cache.
const PIECE_BYTES: usize = 512 << 10;
const MAX_LINE_BYTES: usize = 32 << 20;
const MAX_LABEL_BYTES: u64 = 256 << 20;
/// Before the header there may be a few of anything, such as `new format`.
const MOST_LEADING_LINES: u64 = 32;

fn after_magic(line: &[u8]) -> Option<&[u8]> {
    let (start, rest) = line.trim_ascii_start().split_at_checked(MAGIC.len())?;
    // A configuration starts with `#ParaverCFG`.
    (start.eq_ignore_ascii_case(MAGIC.as_bytes()) && !rest.first()?.is_ascii_alphabetic()).then_some(rest)
}

pub fn starts(start: &[u8]) -> bool {
    BufReader::new(text(start)).split(b'\n').map_while(io::Result::ok).any(|line| after_magic(&line).is_some())
}

pub fn open(path: &Path, progress: Arc<dyn Progress>) -> Result<Trace> {
    progress.begin("reading", regular_file(path)?.len());
    let mut trace = Trace { files: vec![path.into()], ..Trace::empty(Format::Paraver, Arc::default(), progress) };
    let mut source = BufReader::new(text(content(Watched(File::open(path).at(path)?, trace.progress.clone()))));
    let (lines, header, unit) = read_header(&mut source).at(path)?;
    let labels = read_labels(&mut trace, path)?;
    let context = Context::new(&header, unit, labels.clone());
    let builder = Builder::new(header, labels, path.into(), &trace.scratch, &trace.progress);
    let mut body = Body { builder, named: BTreeSet::new(), lines, reach: 0 };
    let mut texts = Texts { source, rest: Vec::new(), is_over: false, is_cut: false };
    body.read(&mut texts, &context)?;
    trace.unreadable.extend(body.finish(texts, &context)?.map(|cut| format!("{}: {cut}", path.display())));
    let Body { mut builder, named, reach, .. } = body;
    // A header that understates the length would make every export invalid.
    builder.records.header.duration = builder.records.header.duration.max(reach);
    regions::fill(&mut trace, Arc::new(builder.finish()?), named)?;
    Ok(trace)
}

/// Gives the header's line number, the header and its unit of time.
fn read_header(source: &mut impl BufRead) -> std::result::Result<(u64, Header, u64), String> {
    for number in 1..=MOST_LEADING_LINES {
        let mut line = Vec::new();
        source.take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut line).map_err(|error| error.to_string())?;
        if let Some(rest) = after_magic(&line) {
            let parsed = match rest.trim_ascii().contains(&b'\r') {
                true => Err("its lines end in CR alone, not in LF or CRLF".into()),
                false => Header::parse(&String::from_utf8_lossy(rest)),
            };
            return parsed
                .map(|(header, unit)| (number, header, unit))
                .map_err(|fault| format!("line {number}: {fault}"));
        }
    }
    Err(format!("it is not a Paraver trace: it has no header, which starts with `{MAGIC}`"))
}

fn read_labels(trace: &mut Trace, path: &Path) -> Result<Labels> {
    let mut beside = |extension: &str| -> Result<Option<String>> {
        let paths = [extension.into(), extension.to_uppercase()].map(|own| original_path(path).with_extension(own));
        let Some(path) = paths.into_iter().find(|path| path.is_file()) else { return Ok(None) };
        if regular_file(&path)?.len() > MAX_LABEL_BYTES {
            return Err(Error::new(path, "it is past the limit of 256 MiB"));
        }
        let mut bytes = Vec::new();
        text(File::open(&path).at(&path)?).read_to_end(&mut bytes).at(&path)?;
        trace.files.push(path);
        Ok(Some(String::from_utf8_lossy(&bytes).into()))
    };
    let (labels, faults) = Labels::parse(beside("pcf")?, &beside("row")?.unwrap_or_default());
    if let Some(first) = faults.first() {
        let (pcf, count) = (trace.files[1].display(), faults.len());
        trace.remarks.push(format!("{pcf}: line {first}: a label has no number; left out {count} such"));
    }
    Ok(labels)
}

/// Cuts the body into texts of whole lines.
struct Texts<R> {
    source: R,
    /// What follows the last whole line.
    rest: Vec<u8>,
    is_over: bool,
    /// Whether a compressed file ends too early.
    is_cut: bool,
}

impl<R: Read> Texts<R> {
    /// Fills `text`, padded. It may hold no line.
    fn fill(&mut self, text: &mut Vec<u8>) -> io::Result<()> {
        let mut used = self.rest.len();
        text.resize(used + PIECE_BYTES, 0);
        text[..used].copy_from_slice(&self.rest);
        while used < text.len() && !self.is_over {
            match self.source.read(&mut text[used..]) {
                Ok(bytes) => (used, self.is_over) = (used + bytes, bytes == 0),
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                    (self.is_over, self.is_cut) = (true, true)
                }
                Err(error) => return Err(error),
            }
        }
        let end = memchr::memrchr(b'\n', &text[..used]).map_or(0, |last| last + 1);
        self.rest = text[end..used].into();
        text.truncate(end);
        text.extend(PADDING);
        Ok(())
    }
}

struct Body {
    builder: Builder,
    named: BTreeSet<(u32, i64)>,
    /// How many have been read.
    lines: u64,
    /// The latest time of a state or an event.
    reach: u64,
}

fn reach(piece: &Piece) -> u64 {
    piece.segments.values().map(|segment| segment.outline().reach).max().unwrap_or(0)
}

impl Body {
    /// While one round of texts is parsed, the one before is stored and the next is read.
    fn read(&mut self, texts: &mut Texts<impl Read>, context: &Context) -> Result<()> {
        let round = vec![PADDING.to_vec(); (4 * rayon::current_num_threads()).min(32)];
        let (mut parsing, mut reading, mut parsed) = (round.clone(), round, Vec::new());
        let mut rounds_left = 2;
        while rounds_left > 0 {
            rounds_left -= u8::from(texts.is_over);
            let storing = std::mem::take(&mut parsed);
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| parsed = parsing.par_iter().map(|text| Piece::read(context, text)).collect());
                storing.into_iter().try_for_each(|piece| self.add(piece))?;
                reading.iter_mut().try_for_each(|text| texts.fill(text)).at(&self.builder.records.path)
            })?;
            if texts.rest.len() > MAX_LINE_BYTES {
                return Err(Error::new(&self.builder.records.path, "a line is past the limit of 32 MiB"));
            }
            std::mem::swap(&mut parsing, &mut reading);
        }
        Ok(())
    }

    fn add(&mut self, mut piece: Piece) -> Result<()> {
        (self.lines, self.reach) = (self.lines + piece.lines, self.reach.max(reach(&piece)));
        let records = &mut self.builder.records;
        if let Some(fault) = piece.fault {
            return Err(Error::new(&records.path, format_args!("line {}: {fault}", self.lines + 1)));
        }
        piece.segments.iter().try_for_each(|(&stream, segment)| records.store.append(stream, segment))?;
        records.header.communicators.append(&mut piece.communicators);
        records.header.intercommunicators.append(&mut piece.intercommunicators);
        records.header.comments.append(&mut piece.comments);
        records.header.comments.truncate(MOST_COMMENTS);
        self.named.extend(piece.named);
        piece.messages.into_iter().try_for_each(|message| self.builder.message(message))
    }

    /// Says where the file is cut off, if it is.
    fn finish(&mut self, texts: Texts<impl Read>, context: &Context) -> Result<Option<String>> {
        let length = self.builder.records.header.duration;
        // A tracer's records run up to the length that its header gives. Those of other writers need not.
        let is_of_tracer = self.named.contains(&(event::APPLICATION, 0));
        let last = Piece::read(context, &[&texts.rest[..], b"\n", &PADDING].concat());
        let has_record = !last.segments.is_empty() || !last.messages.is_empty();
        // A line without its end may have lost digits. It is whole if nothing more is to be expected.
        let is_expected_end =
            if is_of_tracer && last.messages.is_empty() { reach(&last) } else { reach(&last).max(self.reach) }
                >= length;
        if texts.is_cut || last.fault.is_some() || has_record && !is_expected_end {
            return Ok(Some(format!("it is cut off in line {}; the records before are read", self.lines + 1)));
        }
        self.add(last)?;
        let short = format!("it is cut off: its records end at {} ns of {length}", self.reach);
        Ok((is_of_tracer && self.reach < length).then_some(short))
    }
}
