//! A database without its events. One member of a crew checks the file, and all make their index out of this.

use kymo_format::event::kind;
use kymo_format::record::{Chunk, FRAME_PREFIX_BYTES, Record};
use kymo_format::scan::{Item, Scanner};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::survey::Database;
use crate::scratch::Scratch;

/// The index looks into chunks that have one of these.
pub const INDEXED_KINDS: [u8; 3] = [kind::PAUSE, kind::RESUME, kind::LOST];

/// Every member holds many digests at once. A database with more than this to copy whole has none.
const MOST_BYTES: usize = 1 << 20;

/// For each frame its offset, the length of its content, and what stands in for that.
#[derive(Serialize, Deserialize)]
pub struct Digest(pub Vec<(u64, u32, ByteBuf)>);

impl Digest {
    /// Only of a database that is intact and whose process is over. With any other, each member sees for itself.
    pub fn of(database: &Database, scratch: &Scratch) -> Option<Self> {
        database.leftovers(scratch).ok().filter(|left| left.files.is_empty() && left.faults.is_empty())?;
        let content = &database.open(scratch).ok()?;
        let (mut scanner, mut frames, mut is_over) = (Scanner::new(content, content.length().ok()?), Vec::new(), false);
        let mut bytes = 0;
        while let Some(item) = scanner.next_item().ok()? {
            let Item::Frame { offset, content } = item else { return None };
            let record = Record::decode(content).ok()?;
            is_over |= matches!(&record, Some(Record::End(_)))
                || matches!(&record, Some(Record::Folded(folded)) if folded.died_ns.is_some());
            let kept: Vec<u8> = match record {
                Some(Record::Chunk(chunk)) if !INDEXED_KINDS.iter().any(|&kind| chunk.may_hold(kind)) => {
                    // The index only asks whether there are events.
                    let mut frame = Vec::new();
                    Record::Chunk(Chunk { events: &chunk.events[..chunk.events.len().min(1)], ..chunk })
                        .encode(&mut frame);
                    frame.split_off(FRAME_PREFIX_BYTES)
                }
                _ => {
                    bytes = Some(bytes + content.len()).filter(|&bytes| bytes <= MOST_BYTES)?;
                    content.into()
                }
            };
            frames.push((offset, content.len() as u32, kept.into()));
        }
        is_over.then_some(Self(frames))
    }
}
