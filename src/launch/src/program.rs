//! What a program's file says about how it will take the preload.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::mem::offset_of;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use libc::{Elf64_Ehdr, Elf64_Phdr, PT_INTERP};
use rustix::fs::{Access, access};
use rustix::process::{getgid, getuid};

/// The file that `execvp` will start, with all links followed.
pub fn locate(name: &OsStr) -> Option<PathBuf> {
    if name.as_bytes().contains(&b'/') {
        return fs::canonicalize(name).ok();
    }
    let is_program = |path: &PathBuf| access(path, Access::EXEC_OK).is_ok() && path.is_file();
    let search_path = std::env::var_os("PATH")?;
    std::env::split_paths(&search_path).map(|directory| directory.join(name)).find(is_program)?.canonicalize().ok()
}

/// Why the loader won't preload kymo into a program.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Obstacle {
    Static,
    Privileged,
    ThirtyTwoBit,
}

impl Obstacle {
    pub fn of(program: &Path) -> Option<Self> {
        let metadata = fs::metadata(program).ok()?;
        if metadata.mode() & libc::S_ISUID != 0 && metadata.uid() != getuid().as_raw()
            || metadata.mode() & libc::S_ISGID != 0 && metadata.gid() != getgid().as_raw()
        {
            return Some(Self::Privileged);
        }
        let file = File::open(program).ok()?;
        match read(&file, 0)? {
            [0x7f, b'E', b'L', b'F', libc::ELFCLASS32] => Some(Self::ThirtyTwoBit),
            [0x7f, b'E', b'L', b'F', libc::ELFCLASS64] => (!names_a_loader(&file)?).then_some(Self::Static),
            _ => None,
        }
    }

    /// It reads "the program is X".
    pub fn description(self) -> &'static str {
        match self {
            Self::Static => "statically linked",
            Self::Privileged => "setuid or setgid",
            Self::ThirtyTwoBit => "a 32-bit program",
        }
    }
}

fn read<const N: usize>(file: &File, offset: u64) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
}

fn names_a_loader(elf: &File) -> Option<bool> {
    let table = u64::from_ne_bytes(read(elf, offset_of!(Elf64_Ehdr, e_phoff) as u64)?);
    let count = u16::from_ne_bytes(read(elf, offset_of!(Elf64_Ehdr, e_phnum) as u64)?);
    let kind = |index: u16| read(elf, table.checked_add(u64::from(index) * size_of::<Elf64_Phdr>() as u64)?);
    Some((0..count).map_while(kind).any(|kind| u32::from_ne_bytes(kind) == PT_INTERP))
}
