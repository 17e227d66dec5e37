//! Reads the events of a chunk. [`crate::pack`] describes the bytes.

use crate::Malformed;
use crate::event::{kind, op};
use crate::numbers::{KNOWN_SHAPE, NEW_SHAPE, Shapes};
use crate::pack::{LONG, MAX_FIELDS, SHORT_BITS};
use crate::record::Chunk;

/// An event as it was recorded. Names are the ids of its own process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Raw<'a> {
    Begin(u32),
    End(u32),
    Instant(u32),
    Extended(u8, &'a [u64]),
}

const CUT: Malformed = Malformed("a chunk ends inside an event");

/// Memory that is reused from chunk to chunk.
#[derive(Default)]
pub struct Unpacker {
    open: Vec<u32>,
    fields: Vec<u64>,
    shapes: Shapes,
}

impl Unpacker {
    /// Calls `each` with the ticks and content of every event, up to the first fault.
    #[inline(always)]
    pub fn unpack(&mut self, chunk: &Chunk<'_>, mut each: impl FnMut(u64, Raw<'_>)) -> Result<(), Malformed> {
        self.open.clear();
        self.shapes.clear();
        let mut ticks = chunk.first_ticks;
        let mut bytes = chunk.events;
        while let [low, high, rest @ ..] = bytes {
            let first = u32::from(u16::from_le_bytes([*low, *high]));
            bytes = rest;
            ticks = ticks.saturating_add((first >> 3).into());
            if first & LONG != 0 {
                ticks = ticks.saturating_add(varint(&mut bytes)? << SHORT_BITS);
            }
            match first & 3 {
                op::BEGIN => {
                    let name = varint(&mut bytes)? as u32;
                    self.open.push(name);
                    each(ticks, Raw::Begin(name));
                }
                op::END => each(ticks, Raw::End(self.open.pop().ok_or(Malformed("a chunk ends what it never began"))?)),
                op::INSTANT => each(ticks, Raw::Instant(varint(&mut bytes)? as u32)),
                _ => each(ticks, self.extended(&mut bytes)?),
            }
        }
        if bytes.is_empty() { Ok(()) } else { Err(CUT) }
    }

    fn extended(&mut self, bytes: &mut &[u8]) -> Result<Raw<'_>, Malformed> {
        let mut kind = u8::try_from(varint(bytes)?).map_err(|_| Malformed("an event's kind is out of range"))?;
        self.fields.clear();
        if let KNOWN_SHAPE | NEW_SHAPE = kind {
            let (shape, values) = self.shapes.unpack(kind, bytes)?;
            kind = shape.expand(values, &mut self.fields);
        } else {
            let count = varint(bytes)?;
            if count > MAX_FIELDS as u64 {
                return Err(Malformed("an event has too many fields"));
            }
            for _ in 0..count {
                self.fields.push(varint(bytes)?);
            }
        }
        let name = self.fields.first().map_or(0, |&name| name as u32);
        match kind {
            kind::NAMED_END if self.fields.len() <= 1 => return Ok(Raw::End(name)),
            kind::BEGIN_WITH_PEER | kind::BEGIN_WITH_ARGUMENTS => self.open.push(name),
            _ => {}
        }
        Ok(Raw::Extended(kind, &self.fields))
    }
}

#[inline(always)]
fn varint(bytes: &mut &[u8]) -> Result<u64, Malformed> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.split_off_first().ok_or(CUT)?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
    }
    Err(Malformed("a number is longer than 64 bits"))
}
