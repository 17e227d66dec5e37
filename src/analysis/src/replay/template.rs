//! A configuration file in which each `@key@` stands for a value that the user gives.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use kymo_trace::{At, Result, small_text};

const MAX_MIB: u64 = 16;

/// `key=value`, with or without `@` signs around the key.
#[derive(Clone, Debug)]
pub struct Substitution {
    key: String,
    value: String,
}

impl FromStr for Substitution {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let parts = text.split_once('=').map(|(key, value)| (key.trim().trim_matches('@'), value.trim()));
        let (key, value) = parts.filter(|(key, _)| !key.is_empty()).ok_or("it is not KEY=VALUE")?;
        Ok(Self { key: key.into(), value: value.into() })
    }
}

pub struct Template {
    pub path: PathBuf,
    /// Its lines end in LF. Keys that were given no value stay as they are.
    pub text: String,
    /// The keys that were given but are not in the file.
    pub unused: Vec<String>,
}

impl Template {
    /// Of two values for one key the later holds.
    pub fn read(path: &Path, substitutions: &[Substitution]) -> Result<Self> {
        let original = small_text(File::open(path).at(path)?, path, MAX_MIB)?;
        let marked = |key: &str| format!("@{key}@");
        let unused = substitutions.iter().map(|own| &own.key).filter(|key| !original.contains(&marked(key)));
        let text =
            substitutions.iter().rev().fold(original.clone(), |text, own| text.replace(&marked(&own.key), &own.value));
        Ok(Self { path: path.into(), text, unused: unused.cloned().collect() })
    }
}
