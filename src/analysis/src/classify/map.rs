//! Rules of the form `PATTERN : CLASS`, from files and from the maps that kymo carries.

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};
use kymo_trace::{At, Error, Result, small_text};
use regex::bytes::RegexSet;

use super::pattern::compile;

pub const BUNDLED: [(&str, &str); 5] = [
    ("mpi", include_str!("maps/mpi.map")),
    ("openmp", include_str!("maps/openmp.map")),
    ("blas", include_str!("maps/blas.map")),
    ("io", include_str!("maps/io.map")),
    ("kernel", include_str!("maps/kernel.map")),
];
const MAX_FILE_MIB: u64 = 1;

/// What a rule is tried on. The kinds are tried in this order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Stack,
    /// The function and the module that the sample fell in.
    Innermost,
    Command,
}

pub(super) struct Rule {
    pub kind: Kind,
    /// The first is for the frame itself, and the others for any frames of its stack.
    pub patterns: Range<usize>,
    pub class: usize,
}

pub struct Map {
    pub(super) classes: IndexSet<String>,
    pub(super) patterns: RegexSet,
    /// For each of the patterns, the rule that it is the first of.
    pub(super) rules: Vec<Option<Rule>>,
}

/// A rule as it is written.
struct Written<'a> {
    class: String,
    path: &'a Path,
    line: usize,
}

pub fn bundled(name: &str) -> Option<&'static str> {
    BUNDLED.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, rules)| *rules)
}

/// A file comes before a bundled map of its name.
fn content(path: &Path) -> Result<String> {
    if let Some(rules) = path.to_str().and_then(bundled).filter(|_| !path.is_file()) {
        return Ok(rules.into());
    }
    let names = BUNDLED.map(|(name, _)| name).join(", ");
    let file = File::open(path).map_err(|cause| format!("{cause}; the bundled maps are {names}")).at(path)?;
    small_text(file, path, MAX_FILE_MIB)
}

/// Both sides may hold colons, as `std::` does, so the one that stands most apart divides them.
fn sides(line: &str) -> std::result::Result<(&str, &str), &'static str> {
    let splits = || line.match_indices(':').map(|(at, _)| (&line[..at], &line[at + 1..]));
    let after_space = splits().filter(|(left, right)| left.ends_with(char::is_whitespace) && !right.starts_with(':'));
    let before_space = splits().filter(|(_, right)| right.starts_with(char::is_whitespace));
    let single = splits().rfind(|(left, right)| !left.ends_with(':') && !right.starts_with(':'));
    let choices: [Vec<_>; 3] = [after_space.collect(), before_space.collect(), single.into_iter().collect()];
    match choices.iter().map(Vec::as_slice).find(|choice| !choice.is_empty()) {
        None => Err("it is not a rule, which is `PATTERN : CLASS`"),
        Some([(_, class)]) if class.trim().is_empty() => Err("the rule has no class after its `:`"),
        Some([(pattern, class)]) => Ok((pattern.trim(), class.trim())),
        Some(_) => Err("it is unclear which `:` ends the pattern; put a space before that one alone"),
    }
}

fn parts(pattern: &str) -> (Kind, Vec<&str>) {
    if let Some(command) = pattern.strip_prefix('@') {
        return (Kind::Command, vec![command]);
    }
    if let Some(innermost) = pattern.strip_prefix("self:").filter(|rest| !rest.starts_with(':')) {
        return (Kind::Innermost, vec![innermost.trim_start()]);
    }
    let mut is_escaped = false;
    let divides = |letter: char| {
        let divides = letter == '/' && !is_escaped;
        is_escaped = letter == '\\' && !is_escaped;
        divides
    };
    (Kind::Stack, pattern.split(divides).collect())
}

impl Map {
    /// Joins the maps in order. A pattern that comes again keeps its first place and takes its last class.
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut written = IndexMap::new();
        for path in paths {
            for (line, rule) in (1..).zip(content(path)?.split(['\n', '\r']).map(str::trim)) {
                if !rule.is_empty() && !rule.starts_with('#') && !rule.starts_with("//") {
                    let (pattern, class) = sides(rule).map_err(|fault| format!("line {line}: {fault}")).at(path)?;
                    written.insert(pattern.to_owned(), Written { class: class.into(), path, line });
                }
            }
        }
        let (mut classes, mut patterns, mut rules) = (IndexSet::new(), Vec::new(), Vec::new());
        for (pattern, rule) in &written {
            let (kind, parts) = parts(pattern);
            if parts.len() > 1 && parts.contains(&"") {
                return Err(rule.fault(r"a `/` must stand between two patterns; the character itself is `\/`"));
            }
            let (first, class) = (patterns.len(), classes.insert_full(rule.class.clone()).0);
            patterns.extend(parts.into_iter().map(|part| (part, rule)));
            rules.push(Some(Rule { kind, patterns: first..patterns.len(), class }));
            rules.resize_with(patterns.len(), || None);
        }
        // The crate does not say which of a set is at fault.
        let blame = |cause: String| {
            let alone = patterns.iter().find_map(|&(pattern, rule)| {
                let cause = compile([pattern].into_iter()).err()?;
                Some(rule.fault(&format!("bad regular expression `{pattern:.200}`: {cause}")))
            });
            alone.unwrap_or_else(|| Error::new(&paths[0], format_args!("the rules are too many: {cause}")))
        };
        let patterns = compile(patterns.iter().map(|(pattern, _)| *pattern)).map_err(blame)?;
        Ok(Self { classes, patterns, rules })
    }
}

impl Written<'_> {
    fn fault(&self, cause: &str) -> Error {
        Error::new(self.path, format_args!("line {}: {cause}", self.line))
    }
}
