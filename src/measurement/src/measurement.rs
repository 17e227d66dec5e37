//! A named set of choices about what to record.

use std::collections::BTreeMap;
use std::path::Path;

use kymo_format::measurement::Measurement as Stored;
use kymo_format::record::{Fact, Record};

use crate::ranks::Ranks;
use crate::value::{is_on, is_unset};
use crate::{ATTRIBUTES, Attribute, Kind, Setting};

/// What one source says, by the attributes' names: a file, the environment, the flags or a call.
pub type Changes = BTreeMap<&'static str, Setting>;

const TIME: &str = "TIME";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Measurement {
    pub name: String,
    /// What a built-in measurement says.
    pub(crate) built_in: Changes,
    /// What the user says, which overrides that.
    pub(crate) given: Changes,
    /// Whether [`TIME`] had to be added to the metrics.
    pub(crate) lacked_time: bool,
}

impl Measurement {
    /// One that has every default.
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// The same choices as the user's own, under another name.
    pub fn copy(&self, name: &str) -> Self {
        Self { given: self.built_in.clone().into_iter().chain(self.given.clone()).collect(), ..Self::new(name) }
    }

    /// Puts `changes` on top. A baseline among them turns off what it conflicts with below.
    pub fn apply(&mut self, changes: Changes) {
        if changes.get("baseline").is_some_and(is_on) {
            let is_limited = |name: &&str| Attribute::named(name).in_baseline.is_some();
            for layer in [&mut self.built_in, &mut self.given] {
                layer.retain(|name, _| {
                    !is_limited(name) && !Attribute::named(name).needed().any(|needed| is_limited(&needed))
                });
            }
        }
        for (name, mut value) in changes {
            if let ("metrics", Setting::List(metrics)) = (name, &mut value) {
                let count = metrics.len();
                metrics.retain(|metric| !metric.eq_ignore_ascii_case(TIME));
                self.lacked_time = metrics.len() == count;
                metrics.insert(0, TIME.into());
            }
            match (name, value) {
                ("name", Setting::Text(text)) if !text.is_empty() => self.name = text,
                (_, value) if is_unset(&value) => _ = self.given.remove(name),
                (_, value) => _ = self.given.insert(name, value),
            }
        }
    }

    /// Whether the user has set the attribute.
    pub fn is_given(&self, name: &str) -> bool {
        self.given.contains_key(name)
    }

    /// Whether the user or a built-in measurement has.
    pub fn is_set(&self, name: &str) -> bool {
        self.is_given(name) || self.built_in.contains_key(name)
    }

    pub fn value(&self, attribute: &Attribute) -> Setting {
        if let Some(value) = self.given.get(attribute.name).or_else(|| self.built_in.get(attribute.name)) {
            return value.clone();
        }
        match (attribute.name, attribute.in_baseline) {
            ("name", _) => Setting::Text(self.name.clone()),
            (_, Some(value)) if self.is_on("baseline") => attribute.value(value),
            ("callpath", _) if self.has_tau_trace() => Setting::Number(0),
            _ => attribute.value(attribute.default),
        }
    }

    pub(crate) fn get(&self, name: &str) -> Setting {
        self.value(Attribute::named(name))
    }

    /// Whether a switch is true, or a choice is other than its `none`, `never` or `ignore`.
    pub fn is_on(&self, name: &str) -> bool {
        is_on(&self.get(name))
    }

    pub(crate) fn number(&self, name: &str) -> u64 {
        if let Setting::Number(number) = self.get(name) { number as u64 } else { 0 }
    }

    pub(crate) fn text(&self, name: &str) -> String {
        if let Setting::Text(text) = self.get(name) { text } else { String::new() }
    }

    /// Whether the timeline is in one of TAU's formats, in which call paths are costly.
    pub(crate) fn has_tau_trace(&self) -> bool {
        self.is_on("trace") && self.text("trace") != "msgpack"
    }

    /// The ranks that record, unless all do.
    pub(crate) fn ranks(&self) -> Option<Ranks> {
        Ranks::parse(&self.text("ranks"))
    }

    /// Makes relative paths start from `directory`.
    pub fn anchor_paths(&mut self, directory: &Path) {
        anchor_paths(&mut self.given, directory);
    }

    /// As a trace stores it. `job_size` is 0 if unknown, and `None` outside a job.
    pub fn stored(&self, job_size: Option<u32>) -> Stored {
        let values = ATTRIBUTES.iter().map(|attribute| (attribute.name, self.value(attribute)));
        let values = values.filter(|(name, value)| *name != "name" && !is_unset(value));
        let mut attributes = BTreeMap::new();
        // Collecting would sort them, on several kilobytes of stack.
        attributes.extend(values.map(|(name, value)| (name.into(), value)));
        Stored { name: self.name.clone(), attributes, ranks: job_size.and_then(|size| Some(self.ranks()?.among(size))) }
    }
}

pub(crate) fn anchor_paths(changes: &mut Changes, directory: &Path) {
    for (name, value) in changes.iter_mut().filter(|(_, value)| !is_unset(value)) {
        if let (Kind::Path, Setting::Text(path)) = (Attribute::named(name).kind, value) {
            *path = directory.join(&*path).to_string_lossy().into();
        }
    }
}

/// Appends the records that say how a process was measured, and in which job.
pub fn encode_records(stored: &Stored, not_recorded: &[&str], job_ids: &[(String, String)], out: &mut Vec<u8>) {
    Record::Measurement(stored.clone()).encode(out);
    let left_out = (!not_recorded.is_empty()).then(|| ("not_recorded".into(), not_recorded.join(", ")));
    for (key, text) in job_ids.iter().chain(&left_out) {
        Record::Fact(Fact { key: key.into(), text: text.into() }).encode(out);
    }
}
