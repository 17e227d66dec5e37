//! Cuts the input into texts of whole samples.

use std::io::{self, Read};

use memchr::memrchr2_iter;

use super::lines::{Head, SourceLine};

/// Small enough for the processor's cache.
const PIECE_BYTES: usize = 512 << 10;
const MAX_SAMPLE_BYTES: usize = 8 << 20;

pub struct Texts<R> {
    source: R,
    /// From the last head on, as more of its frames may follow.
    rest: Vec<u8>,
    pub is_over: bool,
    pub is_cut: bool,
}

/// Where lines start, the last first.
fn line_starts(text: &[u8]) -> impl Iterator<Item = usize> {
    memrchr2_iter(b'\n', b'\r', text).map(|end| end + 1).chain([0])
}

/// Where the last whole line that is a head starts.
fn last_head(text: &[u8]) -> Option<usize> {
    let mut lines = line_starts(text).skip(1).zip(line_starts(text));
    lines.find(|&(start, end)| text[start] != b'\t' && Head::parse(&text[start..end]).is_some()).map(|line| line.0)
}

impl<R: Read> Texts<R> {
    pub fn new(source: R) -> Self {
        Self { source, rest: Vec::new(), is_over: false, is_cut: false }
    }

    /// `text` may come out empty.
    pub fn fill(&mut self, text: &mut Vec<u8>) -> io::Result<()> {
        let mut used = self.rest.len();
        if self.is_over {
            text.clear();
            return Ok(());
        }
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
        let read = &text[..used];
        let end = if self.is_over { self.whole_part(read) } else { last_head(read).unwrap_or(0) };
        self.rest = read[end..].into();
        text.truncate(end);
        if self.rest.len() > MAX_SAMPLE_BYTES {
            return Err(io::Error::other("it has 8 MiB in a row in which no sample of `perf script` begins"));
        }
        Ok(())
    }

    /// The length of the last text without a sample that is cut off.
    fn whole_part(&mut self, text: &[u8]) -> usize {
        let start = line_starts(text).next().unwrap_or(0);
        let unended = text[start..].trim_ascii();
        // An editor may have taken only the end of the last line.
        self.is_cut |= !unended.is_empty()
            && !unended.ends_with(b")")
            && !unended.starts_with(b"#")
            && SourceLine::parse(unended).is_none();
        // A head after a blank line is that of a call chain, which even without frames ends in another.
        self.is_cut |= last_head(text).is_some_and(|head| {
            text[..head].ends_with(b"\n\n") && text[head..].ends_with(b": \n") && line_starts(text).nth(1) == Some(head)
        });
        let is_next_begun = !unended.is_empty() && text[start] != b'\t';
        match self.is_cut {
            false => text.len(),
            true if is_next_begun => start,
            true => last_head(text).unwrap_or(start),
        }
    }
}
