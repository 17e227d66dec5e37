//! What the loader has mapped: where each object lies, and which others it needs.

pub mod symbols;
pub mod variables;

use std::ffi::{CStr, CString, c_int, c_void};
use std::ops::{ControlFlow, Range};
use std::slice::from_raw_parts;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use libc::{PT_DYNAMIC, PT_GNU_RELRO, PT_LOAD, dl_phdr_info};

const DT_NULL: usize = 0;
const DT_NEEDED: usize = 1;
const DT_PLTRELSZ: usize = 2;
const DT_STRTAB: usize = 5;
const DT_RELA: usize = 7;
const DT_RELASZ: usize = 8;
const DT_STRSZ: usize = 10;
const DT_SONAME: usize = 14;
const DT_JMPREL: usize = 23;

/// How many objects the process started with. All are in the global scope, and none is ever unloaded.
static AT_START: AtomicUsize = AtomicUsize::new(0);

#[used]
#[unsafe(link_section = ".init_array")]
static COUNT_AT_START: extern "C" fn() = {
    extern "C" fn count() {
        for_each(|_| {
            AT_START.fetch_add(1, Relaxed);
            ControlFlow::Continue(())
        });
    }
    count
};

/// Which of the objects holds an address.
pub fn place_of(objects: &[Loaded], address: usize) -> Option<usize> {
    objects.iter().position(|object| object.span.contains(&address))
}

/// In the order of loading. `visit` must not call the loader, except through this.
fn for_each<F: FnMut(Mapped<'_>) -> ControlFlow<()>>(mut visit: F) {
    unsafe extern "C" fn call<F: FnMut(Mapped<'_>) -> ControlFlow<()>>(
        object: *mut dl_phdr_info,
        _: usize,
        visit: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader describes an object, and `visit` is the closure below.
        unsafe { (*visit.cast::<F>())(Mapped(&*object)).is_break().into() }
    }
    // SAFETY: the callback gets what it expects.
    unsafe { libc::dl_iterate_phdr(Some(call::<F>), (&raw mut visit).cast()) };
}

/// An object that the loader keeps mapped for as long as this lives.
struct Mapped<'a>(&'a dl_phdr_info);

impl Mapped<'_> {
    /// Each with its flags.
    fn headers(&self, kind: u32) -> impl Iterator<Item = (Range<usize>, u32)> {
        // SAFETY: the pointer comes with its length.
        let headers = unsafe { from_raw_parts(self.0.dlpi_phdr, self.0.dlpi_phnum.into()) };
        headers.iter().filter(move |header| header.p_type == kind).map(|header| {
            let start = self.0.dlpi_addr.wrapping_add(header.p_vaddr) as usize;
            (start..start + header.p_memsz as usize, header.p_flags)
        })
    }

    fn segments(&self, kind: u32) -> impl Iterator<Item = Range<usize>> {
        self.headers(kind).map(|(segment, _)| segment)
    }

    /// Lets `change` write to these bytes of one segment, even if they are read-only. It is not run if that fails.
    ///
    /// # Safety
    /// No other thread changes the protection of their pages now.
    unsafe fn unprotect(&self, bytes: Range<usize>, change: impl FnOnce()) {
        let Some((_, flags)) = self.headers(PT_LOAD).find(|(segment, _)| segment.contains(&bytes.start)) else {
            return;
        };
        // SAFETY: it only reads a setting.
        let page_of = |address: usize| address & !(unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize - 1);
        let page = page_of(bytes.start);
        // The loader takes the right to write from these once it has relocated them.
        let is_sealed =
            self.segments(PT_GNU_RELRO).any(|part| (page_of(part.start)..page_of(part.end)).contains(&page));
        let rights = [(libc::PF_R, libc::PROT_READ), (libc::PF_W, libc::PROT_WRITE), (libc::PF_X, libc::PROT_EXEC)];
        let protection = match is_sealed {
            true => libc::PROT_READ,
            false => rights.iter().filter(|(flag, _)| flags & flag != 0).map(|(_, right)| right).sum(),
        };
        // SAFETY: the pages are the object's private ones, and get their protection back.
        let protect = |protection: c_int| unsafe { libc::mprotect(page as _, bytes.end - page, protection) } == 0;
        if protect(protection | libc::PROT_WRITE) {
            change();
            protect(protection);
        }
    }

    /// For an entry of the dynamic section. The loader adds the base only where that section is writable.
    fn address_of(&self, value: usize) -> usize {
        if self.span().contains(&value) { value } else { value.wrapping_add(self.0.dlpi_addr as usize) }
    }

    fn span(&self) -> Range<usize> {
        self.segments(PT_LOAD).reduce(|first, last| first.start..last.end).unwrap_or_default()
    }

    /// The values of the dynamic section's entries with this tag.
    fn dynamic(&self, tag: usize) -> impl Iterator<Item = usize> {
        // SAFETY: the section is an array of tags and values, and is mapped.
        let entries = |at: Range<usize>| unsafe { from_raw_parts(at.start as *const [usize; 2], at.len() / 16) };
        let used = self.segments(PT_DYNAMIC).flat_map(entries).take_while(|entry| entry[0] != DT_NULL);
        used.filter(move |entry| entry[0] == tag).map(|entry| entry[1])
    }

    /// The table whose address and size the dynamic section gives under these tags.
    fn sized_table(&self, address: usize, size: usize) -> &[u8] {
        let Some((table, size)) = self.dynamic(address).zip(self.dynamic(size)).next() else { return &[] };
        // SAFETY: the table is mapped, and has this size.
        unsafe { from_raw_parts(self.address_of(table) as *const u8, size) }
    }

    /// The names of its dynamic symbols and of the libraries that it needs.
    fn strings(&self) -> &[u8] {
        self.sized_table(DT_STRTAB, DT_STRSZ)
    }

    /// The addresses that its calls to other objects go to, as far as they are bound.
    fn bindings(&self) -> impl Iterator<Item = usize> {
        // `GLOB_DAT` and `JUMP_SLOT`.
        const KINDS: [u32; 2] = if cfg!(target_arch = "x86_64") { [6, 7] } else { [1025, 1026] };
        let tables = [self.sized_table(DT_JMPREL, DT_PLTRELSZ), self.sized_table(DT_RELA, DT_RELASZ)];
        tables.into_iter().flat_map(|table| table.as_chunks::<8>().0.as_chunks().0).filter_map(|relocation| {
            let [offset, info, _addend] = relocation.map(u64::from_ne_bytes);
            let slot = self.0.dlpi_addr.wrapping_add(offset) as *const usize;
            // SAFETY: such a relocation is of an aligned word in the object's table of addresses.
            KINDS.contains(&(info as u32)).then(|| unsafe { slot.read_volatile() })
        })
    }

    fn names(&self, tag: usize) -> Vec<CString> {
        let name = |offset: usize| Some(CStr::from_bytes_until_nul(self.strings().get(offset..)?).ok()?.into());
        self.dynamic(tag).filter_map(name).collect()
    }
}

pub struct Loaded {
    /// Empty for the executable.
    pub path: CString,
    pub span: Range<usize>,
    sonames: Vec<CString>,
    needed: Vec<CString>,
}

impl Loaded {
    pub fn needs(&self, other: &Self) -> bool {
        let file = other.path.to_bytes().rsplit(|&byte| byte == b'/').next();
        let names_it = |name: &CString| other.sonames.contains(name) || *name == other.path;
        self.needed.iter().any(|name| names_it(name) || Some(name.to_bytes()) == file)
    }
}

/// In the order of loading.
pub fn all() -> Vec<Loaded> {
    let mut objects = Vec::new();
    for_each(|object| {
        // SAFETY: the name is a C string.
        let path = unsafe { CStr::from_ptr(object.0.dlpi_name) }.into();
        let (sonames, needed) = (object.names(DT_SONAME), object.names(DT_NEEDED));
        objects.push(Loaded { path, span: object.span(), sonames, needed });
        ControlFlow::Continue(())
    });
    objects
}

/// The object at `index` and all that need it, directly or not, in the order of loading. The loader searches the
/// scopes of these, in this order, for the symbols that the object does not find in the global one.
pub fn dependants(objects: &[Loaded], index: usize) -> impl Iterator<Item = &Loaded> {
    let mut found = vec![false; objects.len()];
    let mut pending = vec![index];
    while let Some(index) = pending.pop() {
        if !std::mem::replace(&mut found[index], true) {
            pending.extend((0..objects.len()).filter(|&other| objects[other].needs(&objects[index])));
        }
    }
    objects.iter().zip(found).filter_map(|(object, found)| found.then_some(object))
}

/// Asks about the object that holds `address`, and its place in the order of loading.
fn holds_for(address: usize, test: impl Fn(&Mapped<'_>, usize) -> bool) -> bool {
    let (mut index, mut holds) = (0, false);
    for_each(|object| {
        if object.span().contains(&address) {
            holds = test(&object, index);
            return ControlFlow::Break(());
        }
        index += 1;
        ControlFlow::Continue(())
    });
    holds
}

pub fn was_there_at_start(address: usize) -> bool {
    holds_for(address, |_, index| index < AT_START.load(Relaxed))
}

/// Whether the object that holds `address` defines the symbol or refers to it. Linkers let names share their ends.
pub fn mentions(address: usize, symbol: &CStr) -> bool {
    holds_for(address, |object, _| {
        object.strings().split(|&byte| byte == 0).any(|name| name.ends_with(symbol.to_bytes()))
    })
}

/// Whether the loader has bound any call of one object to another.
pub fn is_bound_to(caller: &Loaded, callee: &Loaded) -> bool {
    holds_for(caller.span.start, |object, _| object.bindings().any(|target| callee.span.contains(&target)))
}

/// How many objects were unloaded so far. While it stays the same, so does the object at each address.
pub fn unloads() -> u64 {
    let mut count = 0;
    for_each(|object| {
        count = object.0.dlpi_subs;
        ControlFlow::Break(())
    });
    count
}
