//! The line of the directive that GCC outlined a function for.
//!
//! It is the first of the line table's rows at the function's start. Symbolizers give the last, which in a function
//! that needs no prologue is that of its first statement.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use elf::ElfStream;
use elf::abi::ELFCOMPRESS_ZLIB;
use elf::endian::AnyEndian;
use flate2::read::ZlibDecoder;
use gimli::{DebugLine, DebugLineOffset, NativeEndian};

/// `lines` holds, by the address of each function, the line to correct. Where that can't be done it stays.
pub fn correct(file: &Path, mut lines: HashMap<u64, &mut u32>) -> Option<()> {
    if lines.is_empty() {
        return None;
    }
    let bytes = line_tables(file)?;
    let (tables, mut offset) = (DebugLine::new(&bytes, NativeEndian), 0);
    while !lines.is_empty() {
        let table = tables.program(DebugLineOffset(offset), size_of::<u64>() as u8, None, None).ok()?;
        offset += usize::from(table.header().format().initial_length_size()) + table.header().unit_length();
        let mut rows = table.rows();
        while let Some((_, row)) = rows.next_row().ok()? {
            if let Some(first) = row.line().and_then(|line| u32::try_from(line.get()).ok())
                && row.is_stmt()
                && !row.end_sequence()
                && lines.get(&row.address()).is_some_and(|last| first <= **last)
            {
                *lines.remove(&row.address())? = first;
            }
        }
    }
    Some(())
}

fn line_tables(file: &Path) -> Option<Vec<u8>> {
    let mut elf = ElfStream::<AnyEndian, _>::open_stream(File::open(file).ok()?).ok()?;
    let section = *elf.section_header_by_name(".debug_line").ok()??;
    match elf.section_data(&section).ok()? {
        (bytes, None) => Some(bytes.into()),
        (packed, Some(header)) if header.ch_type == ELFCOMPRESS_ZLIB => {
            let mut bytes = Vec::new();
            ZlibDecoder::new(packed).take(header.ch_size).read_to_end(&mut bytes).ok().map(|_| bytes)
        }
        _ => None,
    }
}
