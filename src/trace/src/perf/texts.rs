//! Cuts the input into texts of whole samples.

use std::io::{self, Read};

use memchr::memrchr2_iter;

use super::lines::{Head, SourceLine};
use crate::pieces::Pieces;

const MAX_SAMPLE_BYTES: usize = 8 << 20;

/// Where lines start, the last first.
fn line_starts(text: &[u8]) -> impl Iterator<Item = usize> {
    memrchr2_iter(b'\n', b'\r', text).map(|end| end + 1).chain([0])
}

/// Where the last whole line that is a head starts.
fn last_head(text: &[u8]) -> Option<usize> {
    let mut lines = line_starts(text).skip(1).zip(line_starts(text));
    lines.find(|&(start, end)| text[start] != b'\t' && Head::parse(&text[start..end]).is_some()).map(|line| line.0)
}

/// What is left over starts at the last head, as more of its frames may follow. `text` may come out empty.
pub fn fill(pieces: &mut Pieces<impl Read>, text: &mut Vec<u8>) -> io::Result<()> {
    if pieces.is_over {
        text.clear();
        return Ok(());
    }
    pieces.fill(text)?;
    let end = if pieces.is_over { whole_part(text, &mut pieces.is_cut) } else { last_head(text).unwrap_or(0) };
    pieces.end(text, end);
    if pieces.rest.len() > MAX_SAMPLE_BYTES {
        return Err(io::Error::other("it has 8 MiB in a row in which no sample of `perf script` begins"));
    }
    Ok(())
}

/// The length of the last text without a sample that is cut off.
fn whole_part(text: &[u8], is_cut: &mut bool) -> usize {
    let start = line_starts(text).next().unwrap_or(0);
    let unended = text[start..].trim_ascii();
    // An editor may have taken only the end of the last line.
    *is_cut |= !unended.is_empty()
        && !unended.ends_with(b")")
        && !unended.starts_with(b"#")
        && SourceLine::parse(unended).is_none();
    // A head after a blank line is that of a call chain, which even without frames ends in another.
    *is_cut |= last_head(text).is_some_and(|head| {
        text[..head].ends_with(b"\n\n") && text[head..].ends_with(b": \n") && line_starts(text).nth(1) == Some(head)
    });
    let is_next_begun = !unended.is_empty() && text[start] != b'\t';
    match *is_cut {
        false => text.len(),
        true if is_next_begun => start,
        true => last_head(text).unwrap_or(start),
    }
}
