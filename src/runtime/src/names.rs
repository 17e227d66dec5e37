//! Interned names. They live in ordinary memory, so that a forked child inherits them with their ids.
//!
//! The table is a trie of hash bits that only ever gains leaves. Looking up needs no lock, and a fork in the middle
//! of an insertion leaves it whole.

use std::borrow::Cow;
use std::fmt::Write;
use std::hash::BuildHasher;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use kymo_format::MAX_NAME_ID;
use kymo_format::event::{Head, kind};
use kymo_format::record::{Name, Record};
use once_cell::race::OnceRef;

use crate::boundary::guest::{self, Guest};
use crate::{hot, process};

type Link = OnceRef<'static, Entry>;

struct Entry {
    children: [Link; 4],
    id: u32,
    category: Box<str>,
    text: Box<[u8]>,
}

static ROOT: Link = Link::new();
static LAST_ID: AtomicU32 = AtomicU32::new(0);

/// The name's id, or else the empty link where it belongs.
fn find(category: &str, text: &[u8]) -> Result<u32, &'static Link> {
    // The multiplication spreads the last bytes, where similar names differ, over the top bits.
    let mut hash = fnv::FnvBuildHasher::default().hash_one(text).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mut link = &ROOT;
    while let Some(entry) = link.get() {
        if *entry.text == *text && *entry.category == *category {
            return Ok(entry.id);
        }
        link = &entry.children[(hash >> 62) as usize];
        hash = hash.rotate_left(2);
    }
    Err(link)
}

pub fn intern(category: &str, text: &[u8]) -> u32 {
    let insert = |guest: &Guest| {
        // The session's start has called a function that the program has replaced with one that records.
        if process::is_locked_by_this_thread() {
            return Some(0);
        }
        process::origin(guest);
        process::locked(guest, || find(category, text).map_or_else(|link| insert(guest, link, category, text), Some))
    };
    find(category, text).ok().or_else(|| guest::visit(insert).flatten()).unwrap_or_else(refuse)
}

fn insert(guest: &Guest, link: &Link, category: &str, text: &[u8]) -> Option<u32> {
    let id = LAST_ID.fetch_update(Relaxed, Relaxed, |last| (last < MAX_NAME_ID).then_some(last + 1)).ok()? + 1;
    let entry = Entry { children: Default::default(), id, category: category.into(), text: text.into() };
    // The definition goes first: once the name can be found, any thread can record it.
    if let Some(session) = process::started_session() {
        session.define(guest, &entry.definition().to_bytes());
    }
    link.set(Box::leak(Box::new(entry))).ok().map(|()| id)
}

/// Counts something that can't be a name, and gives "no name" for it.
pub fn refuse() -> u32 {
    hot::record(Head::extended(kind::BAD_NAME, 0), &[]);
    0
}

pub fn count() -> u32 {
    LAST_ID.load(Relaxed)
}

/// Appends the definition of every name so far.
pub fn define_all(out: &mut Vec<u8>) {
    let mut waiting = Vec::from_iter(ROOT.get());
    while let Some(entry) = waiting.pop() {
        entry.definition().encode(out);
        waiting.extend(entry.children.iter().filter_map(Link::get));
    }
}

impl Entry {
    fn definition(&self) -> Record<'_> {
        let clean = str::from_utf8(&self.text).ok().filter(|text| !text.contains('\0'));
        let text = clean.map_or_else(|| Cow::Owned(escape(&self.text)), Cow::Borrowed);
        Record::Name(Name { id: self.id, text, category: Cow::Borrowed(&self.category), escaped: clean.is_none() })
    }
}

/// Keeps apart names that differ only in bytes that are not text.
fn escape(bytes: &[u8]) -> String {
    bytes.utf8_chunks().fold(String::new(), |mut text, chunk| {
        let _ = write!(text, "{}{}", chunk.valid().replace('\0', "\\x00"), chunk.invalid().escape_ascii());
        text
    })
}
