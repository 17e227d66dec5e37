//! Which executable or library holds an address.
//!
//! It asks the kernel and the files, never the loader, whose lock the interrupted code may hold.

use std::fmt::Write;
use std::ops::Range;

use elf::ElfBytes;
use elf::abi::{PF_X, PT_GNU_EH_FRAME, PT_LOAD, PT_NOTE};
use elf::endian::NativeEndian;
use elf::note::Note;
use elf::segment::ProgramHeader;

use crate::boundary::image::Image;

const EXECUTABLE: &str = "/proc/thread-self/exe";

#[derive(Default)]
pub struct Module {
    pub path: String,
    pub build_id: String,
    /// What loading has added to its addresses.
    pub bias: u64,
    /// Its id in the database, or 0.
    pub id: u32,
    pub unwinding: Option<Unwinding>,
}

/// The segment that holds `.eh_frame` and its index.
pub struct Unwinding {
    image: Image,
    segment: ProgramHeader,
    pub index_address: u64,
}

impl Unwinding {
    /// The rest of the segment, from an address without the bias.
    pub fn bytes_from(&self, address: u64) -> Option<&[u8]> {
        let ProgramHeader { p_offset, p_vaddr, p_filesz, .. } = self.segment;
        self.image.get(p_offset as usize..)?.get(address.checked_sub(p_vaddr)? as usize..p_filesz as usize)
    }
}

/// A mapping of code.
struct Mapping {
    addresses: Range<u64>,
    offset: u64,
    path: Box<[u8]>,
    /// With whether it was read for unwinding.
    module: Option<(Module, bool)>,
}

impl Mapping {
    fn parse(line: &[u8]) -> Option<Self> {
        let mut columns = line.splitn(6, |&byte| byte == b' ');
        let mut text = || str::from_utf8(columns.next()?).ok();
        let number = |digits: &str| u64::from_str_radix(digits, 16).ok();
        let ((start, end), rights, offset) = (text()?.split_once('-')?, text()?, text()?);
        let (addresses, offset) = (number(start)?..number(end)?, number(offset)?);
        rights.contains('x').then(|| {
            let path = columns.nth(2).unwrap_or_default().trim_ascii_start().into();
            Self { addresses, offset, path, module: None }
        })
    }

    /// A file that has been replaced since it was mapped is not the one under its path.
    fn image(&self, is_deleted: bool) -> Option<Image> {
        let is_executable = || rustix::fs::readlink(EXECUTABLE, []).is_ok_and(|path| *path.as_bytes() == *self.path);
        match self.path.first() {
            Some(b'/') if is_deleted => Image::of_file(is_executable().then_some(EXECUTABLE.as_bytes())?),
            Some(b'/') => Image::of_file(&self.path),
            _ => Image::of_kernel(&self.addresses),
        }
    }

    fn read(&self, for_unwinding: bool) -> Module {
        let deleted = self.path.strip_suffix(b" (deleted)");
        let mut module = Module {
            path: String::from_utf8_lossy(deleted.unwrap_or(&self.path)).into(),
            bias: self.addresses.start.wrapping_sub(self.offset),
            ..Module::default()
        };
        let Some(image) = self.image(deleted.is_some()) else { return module };
        let Ok(elf) = ElfBytes::<NativeEndian>::minimal_parse(&image) else { return module };
        let segments = |kind| elf.segments().into_iter().flatten().filter(move |segment| segment.p_type == kind);
        let is_mapped = |code: &ProgramHeader| code.p_flags & PF_X != 0 && self.offset < code.p_offset + code.p_filesz;
        if let Some(code) = segments(PT_LOAD).find(is_mapped) {
            module.bias = module.bias.wrapping_sub(code.p_vaddr.wrapping_sub(code.p_offset));
        }
        let mut notes = segments(PT_NOTE).filter_map(|notes| elf.segment_data_as_notes(&notes).ok()).flatten();
        let build_id = notes.find_map(|note| if let Note::GnuBuildId(id) = note { Some(id.0) } else { None });
        build_id.into_iter().flatten().for_each(|byte| _ = write!(module.build_id, "{byte:02x}"));
        let tables = segments(PT_GNU_EH_FRAME).next().filter(|_| for_unwinding).and_then(|index| {
            let holds = |segment: &ProgramHeader| index.p_vaddr.wrapping_sub(segment.p_vaddr) < segment.p_filesz;
            Some((segments(PT_LOAD).find(holds)?, index.p_vaddr))
        });
        drop(notes);
        module.unwinding = tables.map(|(segment, index_address)| Unwinding { image, segment, index_address });
        module
    }
}

#[derive(Default)]
pub struct Modules {
    /// By address.
    mappings: Vec<Mapping>,
    /// See [`super::code::epoch`].
    epoch: Option<u64>,
    is_fresh: bool,
}

impl Modules {
    /// Starts a series of questions, in which the kernel's list is read at most once.
    pub fn prepare(&mut self, epoch: Option<u64>) {
        if std::mem::replace(&mut self.epoch, epoch) != epoch || epoch.is_none() {
            self.mappings.clear();
        }
        self.is_fresh = false;
    }

    fn index_of(&self, address: u64) -> Option<usize> {
        let index = self.mappings.partition_point(|mapping| mapping.addresses.end <= address);
        self.mappings.get(index)?.addresses.contains(&address).then_some(index)
    }

    fn refresh(&mut self) {
        let list = std::fs::read("/proc/thread-self/maps").unwrap_or_default();
        let mut mappings: Vec<_> = list.split(|&byte| byte == b'\n').filter_map(Mapping::parse).collect();
        for new in &mut mappings {
            let old = self.index_of(new.addresses.start).map(|index| &mut self.mappings[index]);
            new.module = old.filter(|old| old.addresses == new.addresses).and_then(|old| old.module.take());
        }
        (self.mappings, self.is_fresh) = (mappings, true);
    }

    /// Code that was made at run time is in none.
    pub fn at(&mut self, address: u64, for_unwinding: bool) -> Option<&mut Module> {
        if !self.is_fresh && self.index_of(address).is_none() {
            self.refresh();
        }
        let mapping = self.index_of(address).map(|index| &mut self.mappings[index])?;
        if !mapping.path.is_empty()
            && mapping.module.as_ref().is_none_or(|(_, can_unwind)| for_unwinding && !can_unwind)
        {
            mapping.module = Some((mapping.read(for_unwinding), for_unwinding));
        }
        mapping.module.as_mut().map(|(module, _)| module)
    }
}
