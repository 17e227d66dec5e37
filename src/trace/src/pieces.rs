//! Reads a long text once, in pieces that are parsed on all cores.

use std::io::{self, Read};

use rayon::prelude::*;

use crate::Result;

/// Small enough for the processor's cache.
const PIECE_BYTES: usize = 512 << 10;

pub struct Pieces<R> {
    source: R,
    /// What follows the end of the last piece.
    pub rest: Vec<u8>,
    pub is_over: bool,
    /// Whether the text ends too early, as that of a compressed file can.
    pub is_cut: bool,
}

impl<R: Read> Pieces<R> {
    pub fn new(source: R) -> Self {
        Self { source, rest: Vec::new(), is_over: false, is_cut: false }
    }

    /// Fills `text` with the rest and what follows it. The caller then says where to [`Self::end`] it.
    pub fn fill(&mut self, text: &mut Vec<u8>) -> io::Result<()> {
        let mut used = self.rest.len();
        text.resize(used + if self.is_over { 0 } else { PIECE_BYTES }, 0);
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
        text.truncate(used);
        Ok(())
    }

    pub fn end(&mut self, text: &mut Vec<u8>, length: usize) {
        self.rest = text[length..].into();
        text.truncate(length);
    }
}

/// While one round of pieces is parsed, the one before is stored and the next is read. `fill` says whether more follow.
pub fn in_rounds<P: Send>(
    mut fill: impl FnMut(&mut Vec<u8>) -> Result<bool>,
    parse: impl Fn(&[u8]) -> P + Sync,
    mut store: impl FnMut(P) -> Result<()>,
) -> Result<()> {
    let (mut parsing, mut reading, mut parsed, mut has_more) = (Vec::<Vec<u8>>::new(), Vec::new(), Vec::new(), true);
    while has_more || !parsing.is_empty() || !parsed.is_empty() {
        let storing = std::mem::take(&mut parsed);
        reading.resize(if has_more { (4 * rayon::current_num_threads()).min(32) } else { 0 }, Vec::new());
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| parsed = parsing.par_iter().map(|text| parse(text)).collect());
            storing.into_iter().try_for_each(&mut store)?;
            reading.iter_mut().try_for_each(|text| fill(text).map(|more| has_more = more))
        })?;
        std::mem::swap(&mut parsing, &mut reading);
    }
    Ok(())
}
