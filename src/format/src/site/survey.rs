//! Finds the sites in a database without reading its events.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufReader, Read};

use super::Site;
use crate::MAX_RECORD_BYTES;
use crate::record::{FRAME_PREFIX_BYTES, Record, frame_prefix};

/// The encoded kind of the records that make up nearly all of a database.
const CHUNK: [u8; 6] = *b"\xa5chunk";

#[derive(Default)]
pub struct Survey {
    /// Those that names and stacks refer to, and that have no symbol.
    pub unnamed: HashSet<Site>,
    /// Whether the process ended cleanly, or what it left was folded in.
    pub has_ended: bool,
    /// The bytes that were surveyed.
    pub length: u64,
}

impl Survey {
    /// Fails for a database that is cut or damaged between its events.
    pub fn of(file: &File) -> io::Result<Self> {
        let length = file.metadata()?.len();
        let mut reader = BufReader::with_capacity(1024, file);
        let (mut survey, mut named, mut content) = (Self::default(), HashSet::new(), Vec::new());
        let mut modules = HashMap::new();
        while survey.length < length {
            let mut start = [0; FRAME_PREFIX_BYTES + CHUNK.len()];
            reader.read_exact(&mut start)?;
            let room = (length - survey.length).saturating_sub(FRAME_PREFIX_BYTES as u64).min(MAX_RECORD_BYTES as u64);
            let (bytes, checksum) = frame_prefix(&start)
                .filter(|(bytes, _)| (CHUNK.len()..=room as usize).contains(bytes))
                .ok_or(io::ErrorKind::InvalidData)?;
            survey.length += (FRAME_PREFIX_BYTES + bytes) as u64;
            if start.ends_with(&CHUNK) {
                reader.seek_relative((bytes - CHUNK.len()) as i64)?;
                continue;
            }
            content.resize(bytes, 0);
            content[..CHUNK.len()].copy_from_slice(&start[FRAME_PREFIX_BYTES..]);
            reader.read_exact(&mut content[CHUNK.len()..])?;
            if crc32fast::hash(&content) != checksum {
                return Err(io::ErrorKind::InvalidData.into());
            }
            match Record::decode(&content) {
                Ok(Some(Record::Name(name))) => survey.unnamed.extend(name.site),
                Ok(Some(Record::Stacks(defined))) => {
                    modules.extend(defined.modules.into_iter().map(|(id, path, build_id)| (id, (path, build_id))));
                    survey.unnamed.extend(defined.stacks.into_iter().filter_map(|(_, _, module, address)| {
                        modules.get(&module).cloned().map(|(module, build_id)| Site { module, build_id, address })
                    }));
                }
                Ok(Some(Record::Symbol(symbol))) => _ = named.insert(symbol.site),
                Ok(Some(Record::End(_) | Record::Folded(_))) => survey.has_ended = true,
                _ => {}
            }
        }
        survey.unnamed.retain(|site| !named.contains(site));
        Ok(survey)
    }
}
