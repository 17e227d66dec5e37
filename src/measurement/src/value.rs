//! The values of attributes, from the text that a user types and back.

use std::ops::RangeInclusive;

use crate::ranks::Ranks;
use crate::words::{alternatives, excerpt};
use crate::{Attribute, Fault, Kind, Result, Setting, units};

const YES: [&str; 6] = ["1", "t", "y", "true", "yes", "on"];
const NO: [&str; 7] = ["0", "f", "n", "false", "no", "off", "none"];
/// The smallest has room for the largest event. The largest is the most that a reader copies.
const RING_BYTES: RangeInclusive<u64> = 64 << 10..=1 << 30;
const INTERVAL_NS: RangeInclusive<u64> = 1_000_000..=3_600_000_000_000;

fn is_among(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
}

impl Attribute {
    /// Reads a value, in any letter case where that means nothing.
    pub fn parse(&self, typed: &str) -> Result<Setting> {
        let value = self.kind.parse(typed.trim()).filter(|_| !typed.contains('\0'));
        value.ok_or_else(|| Fault::Invalid(format!("{:?} is not {}", excerpt(typed), self.kind.expected())))
    }

    /// Reads a value that came in several pieces: the words after a flag, or an array in a file.
    pub fn parse_all(&self, pieces: &[impl AsRef<str>]) -> Result<Setting> {
        self.parse(&pieces.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(self.kind.separator()))
    }

    /// The text that [`Self::parse`] reads as `value`.
    pub fn typed(&self, value: &Setting) -> String {
        match value {
            Setting::List(items) if !items.is_empty() => items.join(self.kind.separator()),
            _ => shown(value),
        }
    }
}

pub fn shown(value: &Setting) -> String {
    match value {
        _ if is_unset(value) => "none".into(),
        Setting::Switch(on) => on.to_string(),
        Setting::Number(number) => number.to_string(),
        Setting::Text(text) => text.clone(),
        Setting::List(items) => items.join(" "),
    }
}

pub fn is_unset(value: &Setting) -> bool {
    match value {
        Setting::Text(text) => text.is_empty(),
        Setting::List(items) => items.is_empty(),
        _ => false,
    }
}

/// Whether a value is other than false, 0, unset, or the `none`, `never` or `ignore` of a choice.
pub fn is_on(value: &Setting) -> bool {
    match value {
        Setting::Switch(on) => *on,
        Setting::Number(number) => *number != 0,
        Setting::Text(text) => !["", "none", "never", "ignore"].contains(&text.as_str()),
        Setting::List(items) => !items.is_empty(),
    }
}

impl Kind {
    fn separator(self) -> &'static str {
        if matches!(self, Self::Patterns | Self::Ranks) { "," } else { " " }
    }

    fn parse(self, text: &str) -> Option<Setting> {
        let is_none = is_among(text, &["none", ""]);
        let as_typed = || Setting::Text(text.into());
        let list = |separators: &[char]| {
            let items = text.split(separators).map(str::trim).filter(|item| !item.is_empty() && !is_none);
            Some(Setting::List(items.map(String::from).collect()))
        };
        let size = |bytes: u64| bytes.try_into().ok().map(Setting::Number);
        match self {
            Self::Switch => {
                is_among(text, &YES).then_some(true).or(is_among(text, &NO).then_some(false)).map(Setting::Switch)
            }
            Self::Number(most) => text.parse().ok().filter(|number| (0..=most).contains(number)).map(Setting::Number),
            Self::Choice(choices) => {
                let (choice, _) = choices.iter().find(|(choice, _)| choice.eq_ignore_ascii_case(text))?;
                Some(Setting::Text((*choice).into()))
            }
            Self::Text | Self::Path | Self::Limit if is_none => Some(Setting::Text(String::new())),
            Self::Text | Self::Path => Some(as_typed()),
            Self::Words => list(&[' ', '\t', '\n']),
            Self::Metrics => list(&[' ', '\t', '\n', ',']),
            Self::Patterns => list(&[',', '\n']),
            Self::Limit => size(units::bytes(text).filter(|&bytes| bytes > 0)?),
            Self::RingSize => size(units::bytes(text).filter(|bytes| RING_BYTES.contains(bytes))?.next_power_of_two()),
            Self::Interval => units::nanoseconds(text).filter(|ns| INTERVAL_NS.contains(ns)).map(|_| as_typed()),
            Self::Window | Self::Ranks if is_among(text, &["all"]) => Some(Setting::Text("all".into())),
            Self::Window => units::window(text).map(|_| as_typed()),
            Self::Ranks => Ranks::parse(text).map(|_| as_typed()),
        }
    }

    /// It reads "… is not X".
    pub fn expected(self) -> String {
        match self {
            Self::Switch => "`true` or `false`".into(),
            Self::Number(most) => format!("a whole number from 0 to {most}"),
            Self::Choice(choices) => alternatives(choices.iter().map(|(choice, _)| *choice)),
            Self::Text => "text".into(),
            Self::Path => "a path".into(),
            Self::Words | Self::Metrics => "a list of words".into(),
            Self::Patterns => "a list of patterns, with commas between".into(),
            Self::Limit => "a size such as `500MB` or `2GiB`, or `none`".into(),
            Self::RingSize => "a size from `64KiB` to `1GiB`".into(),
            Self::Interval => "a time from `1ms` to `1h`".into(),
            Self::Window => "a span of time such as `2s..10s`, `500ms..` or `..1min`, or `all`".into(),
            Self::Ranks => "a list of ranks such as `0-3,8,64-`, or `all`".into(),
        }
    }

    /// Stands for a value in a line of help.
    pub fn placeholder(self) -> String {
        match self {
            Self::Switch => "BOOL".into(),
            Self::Number(_) => "N".into(),
            Self::Choice(choices) => choices.iter().map(|(choice, _)| *choice).collect::<Vec<_>>().join("|"),
            Self::Text => "TEXT".into(),
            Self::Path => "PATH".into(),
            Self::Words | Self::Metrics => "WORDS".into(),
            Self::Patterns => "PATTERNS".into(),
            Self::Limit | Self::RingSize => "SIZE".into(),
            Self::Interval => "TIME".into(),
            Self::Window => "FROM..TO".into(),
            Self::Ranks => "RANKS".into(),
        }
    }
}
