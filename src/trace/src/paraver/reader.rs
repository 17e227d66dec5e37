//! Opens a `.prv` with its `.pcf` and `.row`. The text is read once, and its records are kept by thread.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use super::fields::PADDING;
use super::header::MAGIC;
use super::numbers::event;
use super::piece::{Context, MOST_COMMENTS, Piece};
use super::{Builder, Header, Labels, regions};
use crate::input::{Watched, content, original_path, regular_file, text};
use crate::pieces::{Pieces, in_rounds};
use crate::{At, Error, Format, Progress, Result, Trace};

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
    let mut texts = Pieces::new(source);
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
    /// Reads all whole lines.
    fn read(&mut self, texts: &mut Pieces<impl Read>, context: &Context) -> Result<()> {
        let path = &self.builder.records.path.clone();
        let fill = |text: &mut Vec<u8>| {
            texts.fill(text).at(path)?;
            let whole = memchr::memrchr(b'\n', text).map_or(0, |last| last + 1);
            texts.end(text, whole);
            text.extend(PADDING);
            if texts.rest.len() > MAX_LINE_BYTES {
                return Err(Error::new(path, "a line is past the limit of 32 MiB"));
            }
            Ok(!texts.is_over)
        };
        in_rounds(fill, |text| Piece::read(context, text), |piece| self.add(piece))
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
    fn finish(&mut self, texts: Pieces<impl Read>, context: &Context) -> Result<Option<String>> {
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
