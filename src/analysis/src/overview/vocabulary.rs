//! The names that an overview tells apart, each with a small number.

use std::borrow::Cow;
use std::cmp::Reverse;

use foldhash::fast::FixedState;
use indexmap::IndexMap;
use kymo_trace::{NameId, Trace};
use serde::Serialize;

use super::Budget;
use crate::profile::Region;
use crate::words::one_line;

const MOST_NAMES: usize = 20_000;
const MOST_BYTES: usize = 1_500_000;
const LONGEST_TEXT: usize = 1000;

/// An index into [`Vocabulary::entries`]. The first three are not the program's.
pub type Word = u32;
pub const OUTSIDE: Word = 0;
pub const OTHER: Word = 1;
pub const PAUSED: Word = 2;
const RESERVED: [&str; 3] = ["outside any region", "other regions", "not recorded"];

/// A user's text on one line, and of bounded length.
pub fn clipped(text: &str) -> Cow<'_, str> {
    match text.floor_char_boundary(LONGEST_TEXT) {
        end if end == text.len() => one_line(text),
        end => format!("{}…", one_line(&text[..end])).into(),
    }
}

#[derive(Serialize)]
pub struct Entry<'a> {
    pub text: Cow<'a, str>,
    pub category: Cow<'a, str>,
}

pub struct Vocabulary<'a> {
    /// Each text with its category.
    kept: IndexMap<&'a str, &'a str, FixedState>,
    by_name: Vec<Word>,
}

impl<'a> Vocabulary<'a> {
    /// The regions with the most time come first. What finds no room becomes [`OTHER`].
    pub fn of(trace: &'a Trace, regions: &[Region<'a>], budget: Budget) -> Self {
        let mut regions: Vec<_> = regions.iter().collect();
        regions.sort_by_key(|region| Reverse(region.costs.inclusive_ns));
        let others = trace.names.iter().map(|name| (name.text.as_str(), name.category.as_str()));
        let (mut kept, mut bytes) = (IndexMap::default(), 0);
        for (text, category) in regions.iter().map(|region| (region.name, region.category)).chain(others) {
            if kept.len() >= budget.of(MOST_NAMES) || bytes >= budget.of(MOST_BYTES) {
                break;
            }
            kept.entry(text).or_insert_with(|| {
                bytes += text.len().min(LONGEST_TEXT) + category.len().min(LONGEST_TEXT);
                category
            });
        }
        let mut vocabulary = Self { kept, by_name: Vec::new() };
        vocabulary.by_name = trace.names.iter().map(|name| vocabulary.find(&name.text).unwrap_or(OTHER)).collect();
        vocabulary
    }

    pub fn find(&self, text: &str) -> Option<Word> {
        self.kept.get_index_of(text).map(|index| (index + RESERVED.len()) as Word)
    }

    #[inline]
    pub fn word(&self, name: NameId) -> Word {
        self.by_name[name as usize]
    }

    pub fn entries(&self) -> Vec<Entry<'a>> {
        let all = RESERVED.into_iter().map(|text| (text, "")).chain(self.kept.iter().map(|(text, own)| (*text, *own)));
        all.map(|(text, category)| Entry { text: clipped(text), category: clipped(category) }).collect()
    }
}
