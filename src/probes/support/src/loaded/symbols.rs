//! The dynamic symbols of loaded objects, read without the loader, which may be in the middle of binding one.

use std::ffi::CStr;
use std::ops::ControlFlow;
use std::slice::{from_raw_parts, from_raw_parts_mut};

use elf::abi::{DT_GNU_HASH, DT_HASH, DT_SYMTAB, STT_FUNC, STT_GNU_IFUNC, STT_OBJECT};
use elf::endian::NativeEndian;
use elf::file::Class::ELF64;
use elf::hash::{GnuHashTable, SysVHashTable};
use elf::string_table::StringTable;
use elf::symbol::{Symbol, SymbolTable};
use libc::{Elf64_Sym, PT_LOAD};

use super::{Loaded, Mapped, for_each};

pub enum Definition {
    Function,
    /// With its address.
    Variable(usize),
}

impl Mapped<'_> {
    /// The bytes from the table with this tag to the end of its segment.
    pub(super) fn table(&self, tag: i64) -> Option<&[u8]> {
        let start = self.address_of(self.dynamic(tag as usize).next()?);
        let segment = self.segments(PT_LOAD).find(|segment| segment.contains(&start))?;
        // SAFETY: the segment is mapped, and the loader reads it too.
        Some(unsafe { from_raw_parts(start as *const u8, segment.end - start) })
    }

    pub(super) fn symbol(&self, name: &[u8]) -> Option<Symbol> {
        let (symbols, strings) =
            (SymbolTable::new(NativeEndian, ELF64, self.table(DT_SYMTAB)?), StringTable::new(self.strings()));
        let found = match self.table(DT_GNU_HASH) {
            Some(hashes) => GnuHashTable::new(NativeEndian, ELF64, hashes).ok()?.find(name, &symbols, &strings),
            None => SysVHashTable::new(NativeEndian, ELF64, self.table(DT_HASH)?).ok()?.find(name, &symbols, &strings),
        };
        found.ok()?.map(|(_, symbol)| symbol).filter(|symbol| !symbol.is_undefined())
    }
}

pub fn defines(object: &Loaded, name: &CStr) -> bool {
    super::holds_for(object.span.start, |object, _| object.symbol(name.to_bytes()).is_some())
}

/// The first definition in any loaded object other than the one that holds the address `own`.
pub fn defined_elsewhere(name: &CStr, own: usize) -> Option<Definition> {
    let mut found = None;
    for_each(|object| {
        let symbol = object.symbol(name.to_bytes()).filter(|_| !object.span().contains(&own));
        found = symbol.map(|symbol| match symbol.st_symtype() {
            STT_OBJECT => Definition::Variable(object.0.dlpi_addr.wrapping_add(symbol.st_value) as usize),
            _ => Definition::Function,
        });
        if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    found
}

/// Turns the exports of the object that holds the address `own` into indirect functions. From then on, the loader
/// calls the code `offset` bytes into one to ask what to bind to. The `hidden` one is not found at all.
/// Nothing changes if the table can't be written.
///
/// # Safety
/// The object has at least `count` exports, each function among them has such code, and no other thread binds one now.
pub unsafe fn make_indirect(own: usize, count: usize, offset: u64, hidden: Option<&CStr>) {
    let change = |object: &Mapped<'_>| {
        // The exports are the symbols that are hashed, and the second word of that table says which is the first.
        let first = u32::from_ne_bytes(*object.table(DT_GNU_HASH)?.get(4..)?.first_chunk()?) as usize;
        let bytes =
            object.table(DT_SYMTAB)?.get(first * size_of::<Elf64_Sym>()..)?.get(..count * size_of::<Elf64_Sym>())?;
        let hidden = hidden.and_then(|name| object.symbol(name.to_bytes())).map(|symbol| symbol.st_value);
        let start = bytes.as_ptr() as usize;
        // SAFETY: as the caller promises.
        unsafe {
            object.unprotect(start..start + bytes.len(), || {
                let symbols = from_raw_parts_mut(start as *mut Elf64_Sym, count);
                for symbol in symbols.iter_mut().filter(|symbol| symbol.st_info & 0xf == STT_FUNC) {
                    symbol.st_info = symbol.st_info & 0xf0 | STT_GNU_IFUNC;
                    // The loader passes over a symbol without a value.
                    symbol.st_value = if hidden == Some(symbol.st_value) { 0 } else { symbol.st_value + offset };
                }
            });
        }
        Some(())
    };
    super::holds_for(own, |object, _| change(object).is_some());
}
