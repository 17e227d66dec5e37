//! Parses a piece of the text on its own. All its ids are local to it.

use foldhash::fast::FixedState;
use indexmap::IndexSet;

use super::lines::{FrameLine, FrameText, Head, Ids, Record, SourceLine};
use crate::samples::{Batch, Frame, FrameId, Sample};

/// What many samples share.
#[derive(PartialEq, Eq, Hash)]
pub struct Origin<Text> {
    pub ids: Ids,
    pub command: Text,
    pub event: Text,
}

#[derive(Default)]
pub struct Piece {
    /// Each sample's `thread` is an index into `origins`, and its stack holds indices into `frames`.
    pub batch: Batch,
    pub origins: Vec<Origin<String>>,
    pub frames: Vec<Frame>,
    /// How many samples perf could not keep, by process.
    pub lost: Vec<(Option<i64>, u64)>,
    pub lines: u64,
    pub strange: Strange,
}

/// Lines of no known kind.
#[derive(Clone, Copy, Default)]
pub struct Strange {
    pub count: u64,
    /// From 1.
    pub first: u64,
}

#[derive(Default)]
struct Parser<'a> {
    piece: Piece,
    origins: IndexSet<Origin<&'a [u8]>, FixedState>,
    frames: IndexSet<FrameText<'a>, FixedState>,
    stacks: IndexSet<Box<[FrameId]>, FixedState>,
    /// The sample whose frames are being read.
    open: Option<Sample>,
    chain: Vec<FrameLine<'a>>,
    /// Whether `chain` is only the frame in the head, which a call chain would replace.
    is_flat: bool,
    stack: Vec<FrameId>,
}

fn owned(text: &[u8]) -> String {
    // The strict check is the quicker.
    str::from_utf8(text).map_or_else(|_| String::from_utf8_lossy(text).into(), String::from)
}

impl Piece {
    /// `text` holds whole samples. Blank lines mean nothing: a sample ends where the next head is.
    pub fn read(text: &[u8]) -> Self {
        let (mut parser, mut start) = (Parser::default(), 0);
        for end in memchr::memchr2_iter(b'\n', b'\r', text) {
            parser.line(&text[start..end]);
            parser.piece.lines += u64::from(text[end] == b'\n' || text.get(end + 1) != Some(&b'\n'));
            start = end + 1;
        }
        parser.line(&text[start..]);
        parser.finish()
    }
}

impl<'a> Parser<'a> {
    fn line(&mut self, line: &'a [u8]) {
        let is_in_chain = line.starts_with(b"\t");
        if is_in_chain
            && self.open.is_some()
            && let Some(frame) = FrameLine::parse(line)
        {
            return self.frame(frame);
        }
        let content = line.trim_ascii();
        if content.is_empty() {
            return;
        }
        if let Some(head) = Head::parse(line) {
            return self.head(head);
        }
        if content.starts_with(b"#") || content.starts_with(b"PERF_RECORD_") {
            return;
        }
        // An editor or a terminal has turned its tab into spaces.
        if let Some(frame) = FrameLine::parse(line).filter(|line| line.is_closed)
            && self.open.is_some()
            && !self.is_flat
        {
            return self.frame(frame);
        }
        if let (Some(FrameLine { frame, .. }), Some(source)) = (self.chain.last_mut(), SourceLine::parse(line)) {
            frame.location = source.location;
            frame.is_inlined |= source.is_inlined;
            return;
        }
        // If this was a head, its frames must not join the sample before.
        if !is_in_chain {
            self.close();
        }
        let Strange { count, first } = self.piece.strange;
        self.piece.strange = Strange { count: count + 1, first: if count == 0 { self.piece.lines + 1 } else { first } };
    }

    fn frame(&mut self, frame: FrameLine<'a>) {
        if std::mem::take(&mut self.is_flat) {
            self.chain.clear();
        }
        self.chain.push(frame);
    }

    fn head(&mut self, Head { command, ids, time, record }: Head<'a>) {
        self.close();
        match record {
            Record::Sample { weight, event, rest } => {
                let origin = self.origins.insert_full(Origin { ids, command, event }).0 as u32;
                self.open = Some(Sample { time, weight, thread: origin, event: 0, command: 0, stack: 0, region: None });
                self.chain.extend(FrameLine::at_end(rest));
                self.is_flat = !self.chain.is_empty();
            }
            Record::Lost(samples) => self.piece.lost.push((ids.0, samples)),
            Record::SideBand => {}
        }
    }

    fn close(&mut self) {
        let Some(sample) = self.open.take() else { return };
        // An inlined frame is in the module of the function that holds it.
        for outer in (1..self.chain.len()).rev() {
            if self.chain[outer - 1].frame.is_inlined && self.chain[outer - 1].address == self.chain[outer].address {
                self.chain[outer - 1].frame.module = self.chain[outer].frame.module;
            }
        }
        self.stack.clear();
        self.stack.extend(self.chain.drain(..).map(|line| self.frames.insert_full(line.frame).0 as FrameId));
        let known = self.stacks.get_index_of(&self.stack[..]);
        let stack = known.unwrap_or_else(|| self.stacks.insert_full(self.stack[..].into()).0);
        self.piece.batch.samples.push(Sample { stack: stack as u32, ..sample });
    }

    fn finish(mut self) -> Piece {
        self.close();
        let Self { mut piece, origins, frames, stacks, .. } = self;
        stacks.iter().for_each(|stack| piece.batch.add_stack(stack.iter().copied()));
        let origin = |Origin { ids, command, event }| Origin { ids, command: owned(command), event: owned(event) };
        let frame = |FrameText { function, module, location, is_inlined, is_kernel }| {
            let location = location.map(|(file, line)| (owned(file), line));
            Frame { function: owned(function), module: owned(module), location, is_inlined, is_kernel }
        };
        piece.origins = origins.into_iter().map(origin).collect();
        piece.frames = frames.into_iter().map(frame).collect();
        piece
    }
}
