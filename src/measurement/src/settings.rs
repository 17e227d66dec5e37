//! The recorder's own settings.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use crate::Environment;

pub const ON_FULL_VARIABLE: &str = "KYMO_ON_FULL";
pub const MAX_SIZE_VARIABLE: &str = "KYMO_MAX_SIZE";
pub const RING_DIRECTORY_VARIABLE: &str = "KYMO_RING_DIRECTORY";

/// A value that a setting can't take. It reads "… is not X".
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{value:?} is not {expected}")]
pub struct BadValue {
    value: String,
    expected: &'static str,
}

/// What a thread does when its ring is full.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OnFull {
    #[default]
    Wait,
    Drop,
}

impl FromStr for OnFull {
    type Err = BadValue;

    fn from_str(value: &str) -> Result<Self, BadValue> {
        match value.trim().to_ascii_lowercase().as_str() {
            "wait" => Ok(Self::Wait),
            "drop" => Ok(Self::Drop),
            _ => Err(BadValue { value: value.into(), expected: "`wait` or `drop`" }),
        }
    }
}

impl fmt::Display for OnFull {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Wait => "wait",
            Self::Drop => "drop",
        })
    }
}

/// The most bytes that the databases of a run may take together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MaxSize(pub Option<u64>);

impl FromStr for MaxSize {
    type Err = BadValue;

    fn from_str(value: &str) -> Result<Self, BadValue> {
        if value.trim().eq_ignore_ascii_case("none") {
            return Ok(Self(None));
        }
        let size = value.trim().parse::<bytesize::ByteSize>().ok().filter(|size| size.as_u64() > 0);
        size.map(|size| Self(Some(size.as_u64())))
            .ok_or_else(|| BadValue { value: value.into(), expected: "a size such as `500MB` or `2GiB`, or `none`" })
    }
}

impl fmt::Display for MaxSize {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(bytes) => write!(out, "{bytes}"),
            None => out.write_str("none"),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    pub on_full: OnFull,
    pub max_size: MaxSize,
    /// Where rings go. By default that depends on the trace's file system.
    pub ring_directory: Option<PathBuf>,
}

impl Settings {
    /// Also gives a sentence for each variable that had to be ignored.
    pub fn read(environment: &Environment) -> (Self, Vec<String>) {
        let mut faults = Vec::new();
        let settings = Self {
            on_full: parse(environment, ON_FULL_VARIABLE, &mut faults),
            max_size: parse(environment, MAX_SIZE_VARIABLE, &mut faults),
            ring_directory: environment.get(RING_DIRECTORY_VARIABLE).map(PathBuf::from),
        };
        (settings, faults)
    }
}

fn parse<T: FromStr<Err = BadValue> + Default>(environment: &Environment, name: &str, faults: &mut Vec<String>) -> T {
    let parsed = environment.get(name).map(|value| value.to_string_lossy().parse());
    parsed.transpose().map_err(|fault| faults.push(format!("{name}: {fault}"))).ok().flatten().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_read_as_people_type_them() {
        for (text, bytes) in [("4096", 4096), ("2MB", 2_000_000), ("2 mib", 2 << 20), (" 1.5G\r", 1_500_000_000)] {
            assert_eq!(text.parse(), Ok(MaxSize(Some(bytes))), "{text}");
        }
        for text in ["1,5G", "-1", "0", "big"] {
            assert!(text.parse::<MaxSize>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_bad_value_is_named_and_the_others_hold() {
        let environment = [("KYMO_ON_FULL", "DROP"), ("KYMO_MAX_SIZE", "lots")].into_iter().collect();
        let (settings, faults) = Settings::read(&environment);
        assert_eq!(settings, Settings { on_full: OnFull::Drop, ..Settings::default() });
        assert_eq!(faults, ["KYMO_MAX_SIZE: \"lots\" is not a size such as `500MB` or `2GiB`, or `none`"]);
    }
}
