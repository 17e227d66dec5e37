//! Tells a flag's value from the program or the name after it, which clap can't: `--sample no ./a`, but `--mpi ./a`.

use std::ffi::OsString;

use clap::error::ErrorKind;
use kymo_launch::is_program;
use kymo_measurement::{Attribute, nearest};

use super::flags::attributes;

/// The flags that take a value, and are not those of attributes.
const OTHER_FLAGS: [&str; 5] = ["-o", "--output", "-m", "--measurement", "--new-name"];

fn attribute_of(word: &str) -> Option<&'static Attribute> {
    let name = word.strip_prefix("--")?.replace('-', "_");
    attributes().find(|attribute| attribute.name == name)
}

fn is_our_flag(word: &str) -> bool {
    let flag = word.split('=').next().unwrap_or_default();
    attribute_of(flag).is_some() || OTHER_FLAGS.contains(&flag) || ["--", "--user", "--help"].contains(&flag)
}

fn refuse(cause: &str) -> ! {
    clap::Error::raw(ErrorKind::UnknownArgument, format!("{cause}\n")).exit()
}

/// clap would name none for `--window`, and `--help` for `--heap`.
fn refuse_if_unknown(word: &str) {
    let Some(name) = word.strip_prefix("--").filter(|_| !is_our_flag(word)) else { return };
    let name = name.split('=').next().unwrap_or_default();
    let others = OTHER_FLAGS.iter().chain(&["--user"]).filter_map(|flag| flag.strip_prefix("--")).map(String::from);
    let flags: Vec<String> = attributes().map(Attribute::flag).chain(others).collect();
    let (nearest, _) = nearest(name, flags.iter().map(String::as_str)).unwrap_or_default();
    refuse(&format!("there is no flag `--{}`; the nearest is `--{nearest}`", name.escape_debug()));
}

/// In `--exclude x srun -- ./a` the `--` is the launcher's, and taking `srun` for a pattern would run `./a` without it.
fn refuse_if_program(attribute: &Attribute, words: &[String]) {
    if let Some(word) = words.iter().find(|word| is_program(word)) {
        let (flag, word) = (attribute.flag(), word.escape_debug());
        refuse(&format!(
            "`{word}` could be the program or a value of `--{flag}`: put `--` before it, or write `--{flag}={word}`"
        ));
    }
}

/// What the words that are not flags stand for.
#[derive(Clone, Copy)]
enum Rest {
    Program,
    /// This many names are still to come.
    Names(usize),
}

impl Rest {
    /// How many of the words after an attribute's flag are its value.
    fn values(self, attribute: &Attribute, words: &[String]) -> usize {
        let plain = words.iter().take_while(|word| !is_our_flag(word)).count();
        // These words could not be anything else.
        let are_spare = match self {
            Self::Program => plain < words.len() && words.iter().any(|word| word == "--"),
            Self::Names(awaited) => awaited == 0,
        };
        let Some(first) = words[..plain].first() else { return 0 };
        let is_last = words.len() == 1;
        let precedes_program = || !first.contains('/') && plain > 1 && !is_program(first) && is_program(&words[1]);
        match attribute.bare {
            None if attribute.is_list() && are_spare => {
                if matches!(self, Self::Program) {
                    refuse_if_program(attribute, &words[1..plain]);
                }
                plain
            }
            None => 1,
            Some(_) if are_spare && !first.contains('/') && plain == 1 => 1,
            // Most likely a wrong value, which then gets the choices.
            Some(_) if matches!(self, Self::Program) && precedes_program() => 1,
            Some(_) if first.parse::<i64>().is_ok() => usize::from(are_spare || !is_last),
            Some(_) => usize::from(attribute.parse(first).is_ok() && (are_spare || !is_last)),
        }
    }
}

/// The command line, with `--flag value` of each attribute written as `--flag=value`.
pub fn with_values_joined(arguments: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let arguments: Vec<OsString> = arguments.into_iter().collect();
    let words: Vec<String> = arguments.iter().map(|word| word.to_string_lossy().into()).collect();
    let (mut at, mut rest) = match words.iter().skip(1).take(2).map(String::as_str).collect::<Vec<_>>()[..] {
        ["run" | "cc", _] => (2, Rest::Program),
        ["measurement", "create" | "edit"] => (3, Rest::Names(1)),
        ["measurement", "copy"] => (3, Rest::Names(2)),
        _ => return arguments,
    };
    let mut joined = arguments[..at].to_vec();
    while let Some(word) = words.get(at).filter(|word| *word != "--") {
        refuse_if_unknown(word);
        let values = attribute_of(word).map_or(0, |attribute| rest.values(attribute, &words[at + 1..]));
        let taken = (1 + values + usize::from(OTHER_FLAGS.contains(&word.as_str()))).min(words.len() - at);
        match &mut rest {
            _ if word.starts_with('-') => {}
            Rest::Program => break,
            Rest::Names(awaited) => *awaited = awaited.saturating_sub(1),
        }
        match &arguments[at..at + taken] {
            [flag, values @ ..] if attribute_of(word).is_some() && !values.is_empty() => {
                joined.extend(values.iter().map(|value| [flag.as_os_str(), value].join("=".as_ref())));
            }
            others => joined.extend_from_slice(others),
        }
        at += taken;
    }
    joined.extend_from_slice(&arguments[at..]);
    joined
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flag_takes_the_next_word_only_if_that_is_its_value() {
        for (typed, meant) in [
            ("run --mpi ./a --mpi no", None),
            ("run --mpi -- no", None),
            ("run --mpi true", None),
            ("run -o --mpi --mpi mpirun -np 2 a -- b", None),
            ("run --sample No ./a 1", Some("run --sample=No ./a 1")),
            ("run --trace bogus --mpi -- a", Some("run --trace=bogus --mpi -- a")),
            ("run --callpath -1 a", Some("run --callpath=-1 a")),
            ("run --exclude x y -- a", Some("run --exclude=x --exclude=y -- a")),
            ("run --exclude x a b", Some("run --exclude=x a b")),
            ("measurement create --mpi y", None),
            ("measurement create m --mpi maybe", Some("measurement create m --mpi=maybe")),
            ("measurement copy a b --tag -x y --io", Some("measurement copy a b --tag=-x --tag=y --io")),
        ] {
            let joined = with_values_joined(format!("kymo {typed}").split(' ').map(OsString::from));
            assert_eq!(joined[1..].join(" ".as_ref()), meant.unwrap_or(typed));
        }
    }
}
