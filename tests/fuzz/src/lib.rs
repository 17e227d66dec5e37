//! What the fuzz targets share. `README.md` says how to run them.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use kymo_format::record::{FRAME_PREFIX_BYTES, header_version, starts_like_frame};
use kymo_format::scan::{Item, Scanner};
use kymo_trace::{Silent, Trace};

/// Gives each frame the length and checksum of the bytes up to the next, which no fuzzer would guess.
pub fn with_sound_frames(input: &[u8]) -> Vec<u8> {
    let mut bytes = input.to_vec();
    let next_frame = |from: usize| {
        (from..input.len()).find(|&at| input.get(at..at + FRAME_PREFIX_BYTES).is_some_and(starts_like_frame))
    };
    let mut next = next_frame(0);
    while let Some(start) = next {
        next = next_frame(start + FRAME_PREFIX_BYTES);
        let content = &input[start + FRAME_PREFIX_BYTES..next.unwrap_or(input.len())];
        bytes[start + 2..][..4].copy_from_slice(&(content.len() as u32).to_be_bytes());
        bytes[start + 7..][..4].copy_from_slice(&crc32fast::hash(content).to_be_bytes());
    }
    bytes
}

/// Stores the input in `directory`, as a trace's databases or else as another tool's file, and opens that.
pub fn open(input: &[u8], directory: &Path) -> Option<Trace> {
    if !starts_like_frame(input) {
        let path = directory.join("foreign");
        fs::write(&path, input).unwrap();
        return kymo_trace::open(&path, None, Arc::new(Silent)).ok();
    }
    for (number, database) in databases(input).iter().enumerate() {
        fs::write(directory.join(format!("{number}.kymo")), database).unwrap();
    }
    kymo_trace::open(directory, None, Arc::new(Silent)).ok()
}

/// Makes the frames sound, and starts a new database at each header that follows some other record.
fn databases(input: &[u8]) -> Vec<Vec<u8>> {
    let bytes = with_sound_frames(input);
    let mut scanner = Scanner::new(&bytes[..], bytes.len() as u64);
    let (mut bounds, mut after_header) = (vec![0], true);
    while let Some(item) = scanner.next_item().unwrap() {
        if let Item::Frame { offset, content } = item {
            let is_header = header_version(content).is_some();
            bounds.extend((is_header && !after_header).then_some(offset as usize));
            after_header = is_header;
        }
    }
    bounds.push(bytes.len());
    bounds.windows(2).map(|bounds| bytes[bounds[0]..bounds[1]].into()).collect()
}
