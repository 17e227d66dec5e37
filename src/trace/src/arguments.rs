//! An event's arguments. They stay MessagePack until someone looks at them.

use std::sync::Arc;

use kymo_format::general::{self, LABEL_KEY, PROCESS_LABEL, THREAD_LABEL};
use kymo_format::scan::Bytes;
pub use rmpv::Value;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::scratch::Scratch;
use crate::{Name, NameId, Result};

/// The most that one event's arguments may take.
pub const MAX_BYTES: usize = (1 << LENGTH_BITS) - 1;
const LENGTH_BITS: u32 = 24;
/// rmpv counts two levels for each array or map.
const MAX_DEPTH: usize = 2 * 130;
const BLOCK_BYTES: usize = 256 << 10;
const EMPTY_MAP: &[u8] = &[0x80];

/// A MessagePack map. The pointer is a thin one, since every event has room for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "ByteBuf", into = "ByteBuf")]
pub struct Arguments(Arc<Vec<u8>>);

impl From<ByteBuf> for Arguments {
    fn from(map: ByteBuf) -> Self {
        Self(map.into_vec().into())
    }
}

impl From<Arguments> for ByteBuf {
    fn from(arguments: Arguments) -> Self {
        Arc::unwrap_or_clone(arguments.0).into()
    }
}

fn decode(mut bytes: &[u8]) -> Option<Value> {
    rmpv::decode::read_value_with_max_depth(&mut bytes, MAX_DEPTH).ok().filter(|_| bytes.is_empty())
}

/// Text as it is, bytes that are not UTF-8 as `\xNN`, and anything else as it would be printed.
pub fn text_of(value: &Value) -> String {
    let escaped = |part: std::str::Utf8Chunk<'_>| format!("{}{}", part.valid(), part.invalid().escape_ascii());
    match value {
        Value::String(text) => text.as_bytes().utf8_chunks().map(escaped).collect(),
        other => other.to_string(),
    }
}

pub(crate) fn packed(value: &Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, value).expect("memory takes any value");
    bytes
}

impl Arguments {
    pub(crate) fn new(map: Vec<u8>) -> Option<Self> {
        (!map.is_empty() && map != EMPTY_MAP).then(|| Self(Arc::new(map)))
    }

    /// From a recorder's fields. `name` gives the trace's name for a key.
    pub(crate) fn recorded(
        fields: general::Arguments<'_>,
        names: &[Name],
        name: impl Fn(u32) -> NameId,
    ) -> Option<Self> {
        use rmp::encode::*;
        let write = || -> std::result::Result<Vec<u8>, ValueWriteError> {
            let mut map = Vec::with_capacity(16 * fields.0.len());
            write_map_len(&mut map, fields.count() as u32)?;
            for (key, value) in fields {
                write_str(&mut map, &names[name(key) as usize].text)?;
                match value {
                    general::Value::Integer(number) => write_sint(&mut map, number).map(drop)?,
                    general::Value::Float(number) => write_f64(&mut map, number)?,
                    general::Value::Boolean(truth) => {
                        write_bool(&mut map, truth).map_err(ValueWriteError::InvalidDataWrite)?
                    }
                    general::Value::Text(bytes) => {
                        write_str_len(&mut map, bytes.len() as u32)?;
                        map.extend_from_slice(&bytes);
                    }
                    general::Value::Packed(bytes) if decode(&bytes).is_some() => map.extend_from_slice(&bytes),
                    general::Value::Packed(bytes) => write_bin(&mut map, &bytes)?,
                }
            }
            Ok(map)
        };
        if fields.0.is_empty() { None } else { Self::new(write().ok()?) }
    }

    /// `own` with one more.
    pub fn with(own: Option<&Self>, key: &str, text: &str) -> Self {
        let pairs = own.into_iter().flat_map(Self::pairs).chain([(key.into(), text.into())]);
        Self::packing(pairs)
    }

    pub fn of<'a>(pairs: impl Iterator<Item = (&'a str, Value)>) -> Option<Self> {
        Some(Self::packing(pairs)).filter(|own| own.packed() != EMPTY_MAP)
    }

    fn packing(pairs: impl Iterator<Item = (impl Into<Value>, Value)>) -> Self {
        Self(Arc::new(packed(&Value::Map(pairs.map(|(key, value)| (key.into(), value)).collect()))))
    }

    pub fn packed(&self) -> &[u8] {
        &self.0
    }

    /// Each key and value. What is not a map is one value, with the key `value`.
    pub fn pairs(&self) -> Vec<(String, Value)> {
        match decode(&self.0).unwrap_or_else(|| Value::Binary(self.0.to_vec())) {
            Value::Map(pairs) => pairs.into_iter().map(|(key, value)| (text_of(&key), value)).collect(),
            Value::Nil => Vec::new(),
            other => vec![("value".into(), other)],
        }
    }
}

/// What a metadata event names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Labelled {
    Process,
    Thread,
}

/// The label, if a metadata event with this name gives one.
pub fn label(name: &str, arguments: Option<&Arguments>) -> Option<(Labelled, String)> {
    let labelled = match name {
        PROCESS_LABEL => Labelled::Process,
        THREAD_LABEL => Labelled::Thread,
        _ => return None,
    };
    arguments?.pairs().iter().find(|(key, _)| key == LABEL_KEY).map(|(_, value)| (labelled, text_of(value)))
}

/// Keeps arguments in the scratch file while their events are sorted. A ticket is an offset and a length, or 0.
pub(crate) struct Stash {
    scratch: Arc<Scratch>,
    block: Vec<u8>,
    place: std::ops::Range<u64>,
}

impl Stash {
    pub fn new(scratch: Arc<Scratch>) -> Self {
        Self { scratch, block: Vec::new(), place: 0..0 }
    }

    /// Takes no more than [`MAX_BYTES`].
    pub fn put(&mut self, map: &[u8]) -> Result<u64> {
        if map.is_empty() || map == EMPTY_MAP {
            return Ok(0);
        }
        if self.place.start + (self.block.len() + map.len()) as u64 > self.place.end {
            self.flush()?;
            self.place = self.scratch.reserve(map.len().max(BLOCK_BYTES))?;
        }
        let offset = self.place.start + self.block.len() as u64;
        self.block.extend_from_slice(map);
        Ok(offset << LENGTH_BITS | map.len() as u64)
    }

    pub fn flush(&mut self) -> Result<()> {
        if !self.block.is_empty() {
            self.scratch.write_at(&self.block, self.place.start)?;
        }
        self.place.start += self.block.len() as u64;
        self.block.clear();
        Ok(())
    }
}

/// Gives arguments back for their tickets, or never any if nobody wants them.
#[derive(Clone, Copy)]
pub(crate) struct Loader<'a>(pub Option<&'a Scratch>);

impl Loader<'_> {
    pub fn load(self, ticket: u64) -> Result<Option<Arguments>> {
        let Some(scratch) = self.0.filter(|_| ticket != 0) else { return Ok(None) };
        let mut map = vec![0; ticket as usize & MAX_BYTES];
        scratch.fill(&mut map, ticket >> LENGTH_BITS).map_err(Scratch::failure)?;
        Ok(Arguments::new(map))
    }
}
