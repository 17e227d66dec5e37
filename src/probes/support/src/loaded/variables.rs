//! Gives a library's variable back to its users, where the loader has bound them to a probe's function of that name.
//!
//! Fortran's routines have names such as `mpi_comm_size`, which C programs give to variables. The loader goes by the
//! name alone, and binds what a process starts with before any of a probe's code has run.

use std::ffi::CStr;
use std::ops::{ControlFlow, Range};
use std::ptr::copy_nonoverlapping;
use std::slice::from_raw_parts;

use elf::abi::{DT_RELACOUNT, DT_SYMTAB, STT_OBJECT};
use elf::endian::NativeEndian;
use elf::file::Class::ELF64;
use elf::relocation::{Rela, RelaIterator};
use elf::symbol::SymbolTable;

use super::symbols::{Definition, defined_elsewhere};
use super::{DT_RELA, DT_RELASZ, Mapped, for_each, holds_for};

/// The kinds of relocation that store a symbol's address, in data and in the table of addresses.
const ADDRESS: [u32; 2] = if cfg!(target_arch = "x86_64") { [1, 6] } else { [257, 1025] };
/// The kind that gives the executable its own copy of a variable.
const COPY: u32 = if cfg!(target_arch = "x86_64") { 5 } else { 1024 };

impl Mapped<'_> {
    /// Without the many at the start that name no symbol.
    fn relocations(&self) -> impl Iterator<Item = Rela> {
        let relative = self.dynamic(DT_RELACOUNT as usize).next().unwrap_or(0) * size_of::<[u64; 3]>();
        RelaIterator::new(NativeEndian, ELF64, self.sized_table(DT_RELA, DT_RELASZ).get(relative..).unwrap_or(&[]))
    }

    /// The name and the size of one of its dynamic symbols.
    fn symbol_at(&self, index: u32) -> Option<(&CStr, usize)> {
        let symbol = SymbolTable::new(NativeEndian, ELF64, self.table(DT_SYMTAB)?).get(index as usize).ok()?;
        Some((
            CStr::from_bytes_until_nul(self.strings().get(symbol.st_name as usize..)?).ok()?,
            symbol.st_size as usize,
        ))
    }

    /// Undoes a binding to `probe` that was meant for a variable.
    ///
    /// # Safety
    /// As for [`restore`].
    unsafe fn restore(&self, relocation: &Rela, probe: &Mapped<'_>, probe_span: &Range<usize>) -> Option<()> {
        let place = self.0.dlpi_addr.wrapping_add(relocation.r_offset) as usize;
        // SAFETY: the place holds a word, or a variable of its symbol's size. An original has that of its own symbol.
        unsafe {
            if ADDRESS.contains(&relocation.r_type) && probe_span.contains(&(place as *const usize).read_unaligned()) {
                let (name, _) = self.symbol_at(relocation.r_sym)?;
                let Definition::Variable(address) = defined_elsewhere(name, probe_span.start)? else { return None };
                let address = address.wrapping_add(relocation.r_addend as usize);
                self.unprotect(place..place + size_of::<usize>(), || (place as *mut usize).write_unaligned(address));
            } else if relocation.r_type == COPY {
                let (name, room) = self.symbol_at(relocation.r_sym)?;
                // A library's constructor may have given it a value by now.
                probe
                    .symbol(name.to_bytes())
                    .filter(|_| from_raw_parts(place as *const u8, room).iter().all(|&byte| byte == 0))?;
                let (original, size) = original_of(name, place).filter(|&(_, size)| size <= room)?;
                self.unprotect(place..place + size, || copy_nonoverlapping(original as *const u8, place as _, size));
            }
        }
        Some(())
    }
}

/// The address and the size of the variable that the executable has a copy of at `copy`.
fn original_of(name: &CStr, copy: usize) -> Option<(usize, usize)> {
    let mut found = None;
    for_each(|object| {
        let symbol = object.symbol(name.to_bytes()).filter(|symbol| symbol.st_symtype() == STT_OBJECT);
        found = symbol
            .map(|symbol| (object.0.dlpi_addr.wrapping_add(symbol.st_value) as usize, symbol.st_size as usize))
            .filter(|&(address, _)| address != copy);
        if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    found
}

/// Does so in all loaded objects, for the probe that holds the address `own`.
///
/// # Safety
/// No other thread uses such a variable now. The probe's exports have the size 0.
pub unsafe fn restore(own: usize) {
    holds_for(own, |probe, _| {
        let span = probe.span();
        for_each(|object| {
            if object.span() != span {
                // SAFETY: as the caller promises.
                object.relocations().for_each(|relocation| _ = unsafe { object.restore(&relocation, probe, &span) });
            }
            ControlFlow::Continue(())
        });
        true
    });
}
