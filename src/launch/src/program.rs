//! What a program's file says about how it will take the preload.

use std::ffi::{CStr, OsStr};
use std::fs::{self, File};
use std::mem::offset_of;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use elf::ElfStream;
use elf::abi::STB_WEAK;
use elf::endian::NativeEndian;
use elf::symbol::Symbol;
use libc::{Elf64_Ehdr, Elf64_Phdr, PT_INTERP};
use rustix::fs::{Access, access};
use rustix::process::{getgid, getuid};

/// The file that `execvp` will start, with all links followed.
pub fn locate(name: &OsStr) -> Option<PathBuf> {
    if name.as_bytes().contains(&b'/') {
        return fs::canonicalize(name).ok();
    }
    let search_path = std::env::var_os("PATH")?;
    let mut paths = std::env::split_paths(&search_path).map(|directory| directory.join(name));
    paths.find(|path| is_executable(path))?.canonicalize().ok()
}

fn is_executable(path: &Path) -> bool {
    access(path, Access::EXEC_OK).is_ok() && path.is_file()
}

/// Whether a word of a command line could be started.
pub fn is_program(word: &str) -> bool {
    locate(word.as_ref()).is_some_and(|path| is_executable(&path))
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
            [0x7f, b'E', b'L', b'F', libc::ELFCLASS64] => loader_entry(&file)?.is_none().then_some(Self::Static),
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

/// Where the program header that names the loader is. The outer `None` is for a file that is cut short.
fn loader_entry(elf: &File) -> Option<Option<u64>> {
    let table = u64::from_ne_bytes(read(elf, offset_of!(Elf64_Ehdr, e_phoff) as u64)?);
    let count = u16::from_ne_bytes(read(elf, offset_of!(Elf64_Ehdr, e_phnum) as u64)?);
    let mut entries =
        (0..count).map_while(|index| table.checked_add(u64::from(index) * size_of::<Elf64_Phdr>() as u64));
    Some(entries.find(|&entry| read(elf, entry).map(u32::from_ne_bytes) == Some(PT_INTERP)))
}

/// Whether the program asks if MPI is there, by weak references, and would find that it is not. The MPI probe would
/// change the answer.
pub fn does_without_mpi(program: &Path) -> bool {
    let mut references = mpi_symbols(program).unwrap_or_default();
    references.retain(Symbol::is_undefined);
    let defines_mpi = |library: &PathBuf| mpi_symbols(library).into_iter().flatten().any(|one| !one.is_undefined());
    !references.is_empty()
        && references.iter().all(|symbol| symbol.st_bind() == STB_WEAK)
        && libraries(program).is_some_and(|libraries| !libraries.iter().any(defines_mpi))
}

fn mpi_symbols(path: &Path) -> Option<Vec<Symbol>> {
    let mut elf = ElfStream::<NativeEndian, _>::open_stream(File::open(path).ok()?).ok()?;
    let (symbols, names) = elf.dynamic_symbol_table().ok()??;
    let is_mpi = |symbol: &Symbol| names.get(symbol.st_name as usize).is_ok_and(|name| name.starts_with("MPI_"));
    Some(symbols.iter().filter(is_mpi).collect())
}

/// Those that the program starts with. Its loader lists them without running any of their code.
fn libraries(program: &Path) -> Option<Vec<PathBuf>> {
    let file = File::open(program).ok()?;
    let field = loader_entry(&file)??.checked_add(offset_of!(Elf64_Phdr, p_offset) as u64)?;
    let mut name = [0; libc::PATH_MAX as usize];
    file.read_at(&mut name, u64::from_ne_bytes(read(&file, field)?)).ok()?;
    let loader = OsStr::from_bytes(CStr::from_bytes_until_nul(&name).ok()?.to_bytes());
    let listing = Command::new(loader).arg("--list").arg(program).output().ok()?.stdout;
    // A line is "NAME => PATH (ADDRESS)" or "PATH (ADDRESS)".
    let path = |line: &str| Some(line.rsplit(" => ").next()?.rsplit_once(" (")?.0.trim_start().into());
    Some(String::from_utf8_lossy(&listing).lines().filter_map(path).collect())
}
