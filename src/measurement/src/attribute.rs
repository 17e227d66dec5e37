//! What a row of the table says about an attribute.

use crate::words::{excerpt, nearest};
use crate::{ATTRIBUTES, Fault, Result, Setting, VARIABLE_PREFIX};

/// What kymo does when it is asked for something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    Works,
    /// It only concerns TAU's build, and has no effect.
    TauOnly,
    /// It can be stored but not run. With the nearest alternative, which reads "instead, X".
    Refused(&'static str),
}

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Switch,
    /// From 0 up to this.
    Number(i64),
    Choice(&'static [(&'static str, Support)]),
    Text,
    Path,
    /// Divided by blanks.
    Words,
    /// Divided by blanks or commas.
    Metrics,
    /// Divided by commas, since names may hold blanks.
    Patterns,
    /// Bytes, or `none`.
    Limit,
    /// Bytes that are a power of two.
    RingSize,
    Interval,
    Window,
    Ranks,
}

/// When a change means that the program has to be built again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rebuild {
    Never,
    Always,
    /// When it is to or from this value.
    For(&'static str),
}

#[derive(Clone, Copy, Debug)]
pub struct Attribute {
    pub name: &'static str,
    pub kind: Kind,
    /// As a user would type it.
    pub default: &'static str,
    /// The value of the flag when it is given alone.
    pub bare: Option<&'static str>,
    pub help: &'static str,
    pub support: Support,
    /// Whether it has a flag and a variable, besides its key in a file.
    pub has_flag: bool,
    pub(crate) rebuild: Rebuild,
    /// The only value that it may have in a baseline.
    pub(crate) in_baseline: Option<&'static str>,
    /// If it asks for anything, one of these must be on, or have the value after its `=`.
    pub(crate) needs: &'static [&'static str],
}

impl Attribute {
    pub(crate) const fn new(name: &'static str, kind: Kind, default: &'static str, help: &'static str) -> Self {
        let bare = if let Kind::Switch = kind { Some("true") } else { None };
        let (support, rebuild) = (Support::Works, Rebuild::Never);
        Self { name, kind, default, bare, help, support, has_flag: true, rebuild, in_baseline: None, needs: &[] }
    }

    pub(crate) const fn bare(self, value: &'static str) -> Self {
        Self { bare: Some(value), ..self }
    }

    pub(crate) const fn support(self, support: Support) -> Self {
        Self { support, ..self }
    }

    pub(crate) const fn without_flag(self) -> Self {
        Self { has_flag: false, ..self }
    }

    pub(crate) const fn rebuild(self, rebuild: Rebuild) -> Self {
        Self { rebuild, ..self }
    }

    pub(crate) const fn in_baseline(self, value: &'static str) -> Self {
        Self { in_baseline: Some(value), ..self }
    }

    pub(crate) const fn needs(self, needs: &'static [&'static str]) -> Self {
        Self { needs, ..self }
    }

    /// The attributes that its needs are about.
    pub(crate) fn needed(&self) -> impl Iterator<Item = &'static str> {
        self.needs.iter().map(|need| need.split_once('=').map_or(*need, |(name, _)| name))
    }

    /// Finds an attribute by the name that a user typed.
    pub fn find(typed: &str) -> Result<&'static Self> {
        let name = typed.trim().replace('-', "_");
        ATTRIBUTES.iter().find(|attribute| attribute.name.eq_ignore_ascii_case(&name)).ok_or_else(|| {
            let (nearest, _) = nearest(&name, ATTRIBUTES.iter().map(|attribute| attribute.name)).unwrap_or_default();
            Fault::Invalid(format!("there is no attribute {:?}; the nearest is `{nearest}`", excerpt(typed)))
        })
    }

    /// For names in kymo's own code.
    pub(crate) fn named(name: &str) -> &'static Self {
        ATTRIBUTES.iter().find(|attribute| attribute.name == name).expect("the table has the attribute")
    }

    /// Without its dashes.
    pub fn flag(&self) -> String {
        self.name.replace('_', "-")
    }

    pub fn variable(&self) -> String {
        format!("{VARIABLE_PREFIX}{}", self.name.to_ascii_uppercase())
    }

    pub fn is_list(&self) -> bool {
        matches!(self.kind, Kind::Words | Kind::Metrics | Kind::Patterns)
    }

    /// A value that the table itself gives.
    pub(crate) fn value(&self, text: &str) -> Setting {
        self.parse(text).expect("the table's values are valid")
    }

    /// Whether the value turns something on, or else tunes it away from the default.
    pub(crate) fn is_asking(&self, value: &Setting) -> bool {
        match value {
            Setting::Switch(on) => *on,
            _ => *value != self.value(self.default),
        }
    }

    pub fn support_of(&self, value: &Setting) -> Support {
        match (self.kind, value) {
            _ if self.support != Support::Works => match self.is_asking(value) {
                true => self.support,
                false => Support::Works,
            },
            (Kind::Choice(choices), Setting::Text(text)) => {
                choices.iter().find(|(choice, _)| choice == text).map_or(Support::Works, |(_, support)| *support)
            }
            _ => Support::Works,
        }
    }

    /// What kymo does with the attribute, and with those of its values that differ.
    pub fn status(&self) -> String {
        let choices = if let Kind::Choice(choices) = self.kind { choices } else { &[] };
        let exceptions = choices.iter().filter(|(_, support)| *support != Support::Works);
        exceptions.fold(self.support.to_string(), |text, (choice, support)| format!("{text}. `{choice}` is {support}"))
    }
}

impl std::fmt::Display for Support {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Works => out.write_str("works"),
            Self::TauOnly => out.write_str("no effect: it only concerns TAU's build"),
            Self::Refused(alternative) => write!(out, "refused; instead, {alternative}"),
        }
    }
}
