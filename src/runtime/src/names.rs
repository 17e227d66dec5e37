//! Interned names. They live in ordinary memory, so that a forked child inherits them with their ids.
//!
//! The table is a trie of hash bits that only ever gains leaves. Looking up needs no lock, and a fork in the middle
//! of an insertion leaves it whole.

use std::borrow::Cow;
use std::fmt::Write;
use std::hash::Hasher;
use std::hint::black_box;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU32};

use kymo_format::event::{Head, kind};
use kymo_format::record::{Location, Name, Record, Throttled};
use kymo_format::site::Site;
use kymo_format::{MAX_NAME_BYTES, MAX_NAME_ID};
use once_cell::race::{OnceBox, OnceRef};

use crate::boundary::guest::{self, Guest};
use crate::boundary::interface::shared_recorder;
use crate::boundary::mapping::memory_is_short;
use crate::{hot, process};

type Link = OnceRef<'static, Entry>;

struct Entry {
    children: [Link; 4],
    id: u32,
    hash: u32,
    category: Box<str>,
    /// A NUL follows it, for C.
    text: &'static [u8],
    site: Option<Site>,
    /// The id of the path that it is kept apart for, or 0.
    path: u32,
    /// File and line.
    location: OnceBox<(String, u32)>,
    /// Whether it is left out, plus one, or [`THROTTLED`]; 0 until that is first asked.
    verdict: AtomicU8,
}

/// So many that most names are found at once, which is what makes recording by text cheap.
const ROOTS: usize = 1 << 10;
const IDS_PER_PAGE: usize = 1 << 12;
const PAGES: usize = MAX_NAME_ID as usize / IDS_PER_PAGE + 1;

const THROTTLED: u8 = 3;
/// The category of paths. They have ids, but only the names that refer to them are defined.
const PATH: &str = "path";
/// Past so many names, new paths count as one.
#[cfg(feature = "shared")]
const MOST_WITH_PATHS: u32 = 1 << 18;

/// What tells names apart.
#[derive(Clone, Copy)]
struct Key<'a> {
    category: &'a str,
    text: &'a [u8],
    site: Option<&'a Site>,
    path: u32,
}

impl<'a> Key<'a> {
    #[inline(always)]
    fn plain(category: &'a str, text: &'a [u8]) -> Self {
        Self { category, text, site: None, path: 0 }
    }
}

static BY_HASH: [Link; ROOTS] = [const { Link::new() }; ROOTS];
static BY_ID: [OnceBox<Box<[Link]>>; PAGES] = [const { OnceBox::new() }; PAGES];
static LAST_ID: AtomicU32 = AtomicU32::new(0);

#[inline(always)]
fn hash(Key { text, site, path, .. }: Key<'_>) -> u32 {
    let mut hasher = rustc_hash::FxHasher::default();
    hasher.write(text);
    site.inspect(|site| hasher.write_u64(site.address));
    if path != 0 {
        hasher.write_u32(path);
    }
    hasher.finish() as u32
}

/// The name's id, or else the empty link where it belongs.
#[inline(always)]
fn find(key: Key<'_>) -> Result<u32, &'static Link> {
    let (Key { category, text, site, path }, hash) = (key, hash(key));
    let (mut link, mut way) = (&BY_HASH[hash as usize % ROOTS], hash);
    while let Some(entry) = link.get() {
        if entry.hash == hash
            && entry.text == text
            && *entry.category == *category
            && (entry.site.as_ref(), entry.path) == (site, path)
        {
            return Ok(entry.id);
        }
        way = way.rotate_left(2);
        link = &entry.children[way as usize % 4];
    }
    Err(link)
}

fn entry(id: u32) -> Option<&'static Entry> {
    BY_ID.get(id as usize / IDS_PER_PAGE)?.get()?[id as usize % IDS_PER_PAGE].get()
}

/// The id of one of the program's names, from the process's one recorder.
#[inline(always)]
pub fn id(text: &[u8]) -> u32 {
    match shared_recorder() {
        _ if text.len() > MAX_NAME_BYTES => refuse(),
        Some(shared) => shared.intern(text),
        None => intern("", text),
    }
}

/// The text of a name as it was passed, from the process's one recorder. A NUL follows it.
pub fn text(id: u32) -> Option<&'static [u8]> {
    shared_recorder().map_or_else(|| entry(id).map(|entry| entry.text), |shared| shared.text(id))
}

/// Whether a name is left out. `judge` gets its category and its text, and its answer is kept.
#[inline]
pub fn is_excluded(id: u32, judge: impl FnOnce(&str, &[u8]) -> bool) -> bool {
    entry(id).is_some_and(|entry| {
        if entry.verdict.load(Relaxed) == 0 {
            entry.verdict.fetch_max(1 + u8::from(judge(&entry.category, entry.text)), Relaxed);
        }
        entry.verdict.load(Relaxed) >= 2
    })
}

/// Leaves a name out from now on. Returns whether this call was the first to.
pub fn throttle(id: u32) -> bool {
    entry(id).is_some_and(|entry| entry.verdict.swap(THROTTLED, Relaxed) != THROTTLED)
}

pub fn is_throttled(id: u32) -> bool {
    entry(id).is_some_and(|entry| entry.verdict.load(Relaxed) == THROTTLED)
}

/// Whether this copy of the recorder gave the id. One that defers to another has given none.
#[inline(always)]
pub fn is_own(id: u32) -> bool {
    id.wrapping_sub(1) < count()
}

#[inline(always)]
pub fn is_known(id: u32) -> bool {
    #[cold]
    fn is_known_elsewhere(id: u32) -> bool {
        text(id).is_some()
    }
    is_own(id) || is_known_elsewhere(id)
}

#[inline(always)]
pub fn intern(category: &str, text: &[u8]) -> u32 {
    intern_at(category, text, None)
}

/// A name that is another at each site.
#[inline(always)]
pub fn intern_at(category: &str, text: &[u8], site: Option<&Site>) -> u32 {
    intern_key(Key { category, text, site, path: 0 })
}

#[cfg(feature = "shared")]
pub fn intern_path(path: &[u8]) -> u32 {
    let key = Key::plain(PATH, path);
    find(key).unwrap_or_else(|_| {
        intern_key(if count() < MOST_WITH_PATHS { key } else { Key::plain(PATH, b"(other files)") })
    })
}

/// A name that is another for each path.
#[cfg(feature = "shared")]
pub fn intern_io(call: &str, path: u32) -> u32 {
    intern_key(Key { path, ..Key::plain(kymo_format::category::IO, call.as_bytes()) })
}

#[inline(always)]
fn intern_key(key: Key<'_>) -> u32 {
    find(key).unwrap_or_else(|_| intern_new(key))
}

#[cold]
#[inline(never)]
fn intern_new(key: Key<'_>) -> u32 {
    let add = |guest: &Guest| {
        // With one id for all that don't fit, their events are still counted.
        let key = if has_memory_for(key.text) { key } else { Key::plain("", b"(out of memory)") };
        find(key).map_or_else(|link| insert(guest, link, key), Some)
    };
    change(add).map_or_else(refuse, |id| id.unwrap_or(Some(0)).unwrap_or_else(refuse))
}

/// Whether `text` can be kept, escaped and encoded. A short one always can while the allocator has its reserve.
fn has_memory_for(text: &[u8]) -> bool {
    let fits = |bytes| black_box(&mut Vec::<u8>::new()).try_reserve_exact(bytes).is_ok();
    !memory_is_short() && (text.len() <= 4096 || fits(24 * text.len()))
}

/// Runs `work` as the only one that changes the table. The inner `None` is for a call that the recorder itself caused.
fn change<T>(work: impl FnOnce(&Guest) -> T) -> Option<Option<T>> {
    guest::visit(|guest| {
        // The session's start may have called a function that the program has replaced with one that records.
        (!process::is_locked_by_this_thread()).then(|| {
            process::origin(guest);
            process::locked(guest, || work(guest))
        })
    })
}

fn define(guest: &Guest, record: &Record<'_>) {
    if let Some(session) = process::started_session() {
        session.define(guest, &record.to_bytes());
    }
}

fn insert(guest: &Guest, link: &Link, key: Key<'_>) -> Option<u32> {
    let Key { category, text, site, path } = key;
    let id = LAST_ID.fetch_update(Relaxed, Relaxed, |last| (last < MAX_NAME_ID).then_some(last + 1)).ok()? + 1;
    let text = &[text, &[0]].concat().leak()[..text.len()];
    let (children, location, verdict) = Default::default();
    let entry = Box::leak(Box::new(Entry {
        children,
        id,
        hash: hash(key),
        category: category.into(),
        text,
        site: site.cloned(),
        path,
        location,
        verdict,
    }));
    // The definition goes first: once the name can be found, any thread can record it.
    entry.definition().inspect(|definition| define(guest, definition));
    let new_page = || Box::new((0..IDS_PER_PAGE).map(|_| Link::new()).collect());
    BY_ID[id as usize / IDS_PER_PAGE].get_or_init(new_page)[id as usize % IDS_PER_PAGE].set(entry).ok()?;
    link.set(entry).ok().map(|()| id)
}

/// Notes where in the source a name is used, unless that is known already.
pub fn locate(id: u32, file: &[u8], line: u32) {
    if let Some(shared) = shared_recorder() {
        return shared.locate(id, file, line);
    }
    if let Some(entry) = entry(id).filter(|entry| entry.location.get().is_none() && file.len() <= MAX_NAME_BYTES) {
        change(|guest| {
            has_memory_for(file).then_some(())?;
            entry.location.set(Box::new((escape(file), line))).ok()?;
            entry.location().map(|location| define(guest, &location))
        });
    }
}

/// Counts something that can't be a name, and gives "no name" for it.
pub fn refuse() -> u32 {
    hot::record(Head::extended(kind::BAD_NAME, 0), &[]);
    0
}

#[inline(always)]
pub fn count() -> u32 {
    LAST_ID.load(Relaxed)
}

/// Appends the definition of every name so far, its location, and whether it is throttled.
pub fn define_all(out: &mut Vec<u8>) {
    for entry in (1..=count()).filter_map(entry) {
        entry.definition().inspect(|definition| definition.encode(out));
        entry.location().inspect(|location| location.encode(out));
        if is_throttled(entry.id) {
            Record::Throttled(Throttled { name: entry.id }).encode(out);
        }
    }
}

impl Entry {
    fn definition(&self) -> Option<Record<'_>> {
        let clean = str::from_utf8(self.text).ok().filter(|text| !text.contains('\0'));
        let text = clean.map_or_else(|| Cow::Owned(escape(self.text)), Cow::Borrowed);
        (*self.category != *PATH).then(|| {
            Record::Name(Name {
                id: self.id,
                text,
                category: Cow::Borrowed(&self.category),
                escaped: clean.is_none(),
                site: self.site.clone(),
                path: entry(self.path).map_or("".into(), |path| escape(path.text).into()),
            })
        })
    }

    fn location(&self) -> Option<Record<'_>> {
        let (file, line) = self.location.get()?;
        Some(Record::Location(Location { name: self.id, file: file.into(), line: *line }))
    }
}

/// Keeps apart names that differ only in bytes that are not text.
fn escape(bytes: &[u8]) -> String {
    bytes.utf8_chunks().fold(String::new(), |mut text, chunk| {
        let _ = write!(text, "{}{}", chunk.valid().replace('\0', "\\x00"), chunk.invalid().escape_ascii());
        text
    })
}
