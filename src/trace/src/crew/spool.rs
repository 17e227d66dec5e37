//! What a helper makes while the lead is busy with its own share waits in the scratch file.

use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Crew, Helper, decode, encode};
use crate::scratch::Scratch;
use crate::{Result, Trace};

const BLOCK_BYTES: usize = 256 << 10;

/// It holds either values or plain bytes. None of them is split between two blocks.
pub struct Spool {
    scratch: Arc<Scratch>,
    stored: Vec<Range<u64>>,
    block: Vec<u8>,
}

impl Spool {
    pub fn new(trace: &Trace) -> Self {
        Self { scratch: trace.scratch.clone(), stored: Vec::new(), block: Vec::new() }
    }

    pub fn push(&mut self, value: &impl Serialize) -> Result<()> {
        self.push_bytes(&encode(value))
    }

    pub fn push_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.block.extend_from_slice(bytes);
        if self.block.len() < BLOCK_BYTES { Ok(()) } else { self.store() }
    }

    fn store(&mut self) -> Result<()> {
        self.stored.push(self.scratch.append(&self.block)?);
        self.block.clear();
        Ok(())
    }

    pub fn send(&mut self, crew: &Crew) -> Result<()> {
        self.store()?;
        crew.send(&self.stored.len());
        self.stored.iter().try_for_each(|place| self.scratch.read(place).map(|bytes| crew.send_bytes(bytes)))
    }
}

impl Helper<'_> {
    /// Of a spool of bytes.
    pub fn for_each_block(self, mut each: impl FnMut(Vec<u8>) -> Result<()>) -> Result<()> {
        (0..self.receive::<usize>()?).try_for_each(|_| each(self.receive_bytes()?))
    }

    /// Of a spool of values.
    pub fn for_each_value<T: DeserializeOwned>(self, mut each: impl FnMut(T) -> Result<()>) -> Result<()> {
        self.for_each_block(|block| {
            let mut rest = &block[..];
            while !rest.is_empty() {
                each(decode(&mut rest, self.rank)?)?;
            }
            Ok(())
        })
    }
}
