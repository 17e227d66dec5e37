//! The entries of a module's PLT. One is a function's address in a program that is not position-independent, and
//! that of a function with a version for each processor.

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;

use elf::ElfStream;
use elf::abi::{EM_X86_64, SHT_RELA};
use elf::endian::AnyEndian;

pub enum Target {
    /// The linker's name of a function in another module.
    Elsewhere(String),
    /// The address of the function that picks the version.
    Chooser(u64),
}

const END_BRANCH: [u8; 4] = [0xf3, 0x0f, 0x1e, 0xfa];
const BOUNDED: [u8; 1] = [0xf2];
/// Followed by the distance from the next instruction to the slot with the target.
const JUMP: [u8; 2] = [0xff, 0x25];

/// By the entry's address.
pub fn all(file: &Path) -> Option<HashMap<u64, Target>> {
    let mut elf = ElfStream::<AnyEndian, _>::open_stream(File::open(file).ok()?)
        .ok()
        .filter(|elf| elf.ehdr.e_machine == EM_X86_64)?;
    let (mut by_slot, mut stubs) = (HashMap::new(), HashMap::new());
    for section in elf.section_headers().clone().iter().filter(|section| section.sh_type == SHT_RELA) {
        by_slot.extend(elf.section_data_as_relas(section).ok()?.map(|one| (one.r_offset, (one.r_sym, one.r_addend))));
    }
    for name in [".plt", ".plt.sec", ".plt.got", ".iplt"] {
        let Some(&section) = elf.section_header_by_name(name).ok()? else { continue };
        let bytes = elf.section_data(&section).ok()?.0;
        stubs.extend((0..bytes.len()).step_by(8).filter_map(|start| {
            let code = [&END_BRANCH[..], &BOUNDED]
                .iter()
                .fold(&bytes[start..], |code, skipped| code.strip_prefix(*skipped).unwrap_or(code));
            let (distance, rest) = code.strip_prefix(&JUMP)?.split_first_chunk()?;
            let next = section.sh_addr.wrapping_add((bytes.len() - rest.len()) as u64);
            let relocation = by_slot.get(&next.wrapping_add_signed(i32::from_le_bytes(*distance).into()))?;
            Some((section.sh_addr.wrapping_add(start as u64), *relocation))
        }));
    }
    let (symbols, names) = elf.dynamic_symbol_table().ok()??;
    let target = |(symbol, addend): (u32, i64)| match symbol {
        0 => Some(Target::Chooser(addend as u64)),
        _ => Some(Target::Elsewhere(names.get(symbols.get(symbol as usize).ok()?.st_name as usize).ok()?.into())),
    };
    Some(stubs.into_iter().filter_map(|(address, relocation)| Some((address, target(relocation)?))).collect())
}
