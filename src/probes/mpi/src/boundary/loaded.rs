//! What the loader has mapped: where each object lies, and which others it needs.

use std::ffi::{CStr, CString, c_int, c_void};
use std::ops::{ControlFlow, Range};
use std::slice::from_raw_parts;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use libc::{PT_DYNAMIC, PT_LOAD, dl_phdr_info};

const DT_NULL: usize = 0;
const DT_NEEDED: usize = 1;
const DT_STRTAB: usize = 5;
const DT_STRSZ: usize = 10;
const DT_SONAME: usize = 14;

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

/// In the order of loading. `visit` must not call the loader.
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
    fn segments(&self, kind: u32) -> impl Iterator<Item = Range<usize>> {
        // SAFETY: the pointer comes with its length.
        let headers = unsafe { from_raw_parts(self.0.dlpi_phdr, self.0.dlpi_phnum.into()) };
        headers.iter().filter(move |header| header.p_type == kind).map(|header| {
            let start = self.0.dlpi_addr.wrapping_add(header.p_vaddr) as usize;
            start..start + header.p_memsz as usize
        })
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

    /// The names of its dynamic symbols and of the libraries that it needs.
    fn strings(&self) -> &[u8] {
        let Some((table, size)) = self.dynamic(DT_STRTAB).zip(self.dynamic(DT_STRSZ)).next() else { return &[] };
        // The loader adds the base only where the dynamic section is writable.
        let table = if self.span().contains(&table) { table } else { table.wrapping_add(self.0.dlpi_addr as usize) };
        // SAFETY: the table is mapped, and has this size.
        unsafe { from_raw_parts(table as *const u8, size) }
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
    fn needs(&self, other: &Self) -> bool {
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

/// How many objects were unloaded so far. While it stays the same, so does the object at each address.
pub fn unloads() -> u64 {
    let mut count = 0;
    for_each(|object| {
        count = object.0.dlpi_subs;
        ControlFlow::Break(())
    });
    count
}
