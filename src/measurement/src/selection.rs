//! TAU's select file: which functions, and those of which source files, are measured.

use std::path::Path;

use wildmatch::{WildMatch, WildMatchPattern};

use crate::words::excerpt;
use crate::{Fault, Result, file};

const MAX_BYTES: usize = 4 << 20;
/// The last holds orders to TAU's source rewriter.
const SECTIONS: [&str; 5] =
    ["EXCLUDE_LIST", "INCLUDE_LIST", "FILE_EXCLUDE_LIST", "FILE_INCLUDE_LIST", "INSTRUMENT_SECTION"];

/// `*` is no wildcard here, as it is a part of pointers' types.
type FunctionPattern = WildMatchPattern<'#', '?'>;

#[derive(Default)]
pub struct Selection {
    /// The lines of each of [`SECTIONS`].
    lines: [Vec<String>; 5],
}

/// Where the last letter outside any brackets is for which `is_wanted` holds.
fn rfind_outside_brackets(text: &str, is_wanted: impl Fn(char) -> bool) -> Option<usize> {
    let mut depth = 0;
    let is_found = |&(_, letter): &(usize, char)| {
        depth += i32::from(">)".contains(letter)) - i32::from("<(".contains(letter));
        depth == 0 && is_wanted(letter)
    };
    text.char_indices().rfind(is_found).map(|(at, _)| at)
}

/// TAU names a function by its signature, such as `double *solve(int) C`, and kymo by `solve` alone.
fn without_signature(pattern: &str) -> &str {
    let parameters = rfind_outside_brackets(pattern, |letter| letter == '(')
        .filter(|&at| !pattern[..at].ends_with("operator") && !pattern[at..].starts_with("(anonymous"));
    let named = pattern[..parameters.unwrap_or(pattern.len())].trim_end();
    let before_operator = &named[..named.rfind("operator").unwrap_or(named.len())];
    &named[rfind_outside_brackets(before_operator, |letter| " *&".contains(letter)).map_or(0, |at| at + 1)..]
}

/// Such as `void #(void)`, whose name alone would match every function.
fn is_only_signature(pattern: &str) -> bool {
    without_signature(pattern) == "#" && pattern != "#"
}

fn admits(excluded: &[String], included: &[String], matches: impl Fn(&String) -> bool) -> bool {
    !excluded.iter().any(&matches) && (included.is_empty() || included.iter().any(matches))
}

impl Selection {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&file::read_at_most(path, MAX_BYTES, "a select file may take at most 4 MiB")?)
            .map_err(|fault| fault.at(path.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        let (mut selection, mut open) = (Self::default(), None);
        let marked = |line: &str, prefix: &str| {
            SECTIONS.iter().position(|section| line.eq_ignore_ascii_case(&format!("{prefix}{section}")))
        };
        let lines = text.lines().flat_map(|line| line.split('\r')).map(str::trim).zip(1..);
        for (line, number) in lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#')) {
            let fault = |cause: &str| Err(Fault::Invalid(format!("line {number}: {:?} {cause}", excerpt(line))));
            match (open, marked(line, "BEGIN_"), marked(line, "END_")) {
                (None, Some(section), _) => open = Some((section, number)),
                (None, ..) => return fault("is outside any list, such as BEGIN_EXCLUDE_LIST ... END_EXCLUDE_LIST"),
                (Some((section, _)), _, Some(ended)) if ended == section => open = None,
                (Some((0 | 1, _)), None, None) if is_only_signature(line.trim_matches('"')) => {
                    return fault("has no name, and kymo knows functions only by their names");
                }
                (Some((section, _)), None, None) => selection.lines[section].push(line.trim_matches('"').into()),
                (Some((section, _)), ..) => return fault(&format!("comes before END_{}", SECTIONS[section])),
            }
        }
        match open {
            Some((section, number)) => {
                Err(Fault::Invalid(format!("line {number}: its END_{} is missing", SECTIONS[section])))
            }
            None => Ok(selection),
        }
    }

    /// Whether it has orders for a rewriter, which kymo is not.
    pub fn has_orders(&self) -> bool {
        !self.lines[4].is_empty()
    }

    pub fn admits_file(&self, file: &str) -> bool {
        let base = file.rsplit('/').next().unwrap_or_default();
        let matches = |pattern: &String| match pattern.strip_prefix("./").unwrap_or(pattern) {
            name if !name.contains('/') => WildMatch::new(name).matches(base),
            path => WildMatch::new(path).matches(file) || WildMatch::new(&format!("*/{path}")).matches(file),
        };
        admits(&self.lines[2], &self.lines[3], matches)
    }

    /// `file` is empty where it is not known.
    pub fn admits(&self, function: &str, file: &str, is_fortran: bool) -> bool {
        let compile = if is_fortran { FunctionPattern::new_case_insensitive } else { FunctionPattern::new };
        let without_module = function.rsplit("::").next().filter(|_| is_fortran).unwrap_or(function);
        let matches = |pattern: &String| {
            let forms = [pattern, without_signature(pattern)].map(compile);
            forms.iter().any(|form| form.matches(function) || form.matches(without_module))
        };
        self.admits_file(file) && admits(&self.lines[0], &self.lines[1], matches)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signature_gives_its_name() {
        for (signature, name) in [
            ("int main(int, char **) C", "main"),
            ("void sort(int (*)(int)) C", "sort"),
            ("double V::operator()(int)", "V::operator()"),
            ("V::operator()", "V::operator()"),
            ("V::operator*#", "V::operator*#"),
            ("V V::operator*(const V &) const", "V::operator*"),
            ("void P<int, double>::go()", "P<int, double>::go"),
            ("int (anonymous namespace)::own(int)", "(anonymous namespace)::own"),
        ] {
            assert_eq!(without_signature(signature), name);
        }
        assert!(Selection::parse("BEGIN_EXCLUDE_LIST\nvoid #(void) C\nEND_EXCLUDE_LIST").is_err());
    }

    #[test]
    fn exclusion_wins_and_an_include_list_shuts_out_the_rest() {
        let text = "BEGIN_INCLUDE_LIST\n\"#solve#\"\ndouble *grid::at(int) C\nSTEP\nEND_INCLUDE_LIST\n\
            BEGIN_EXCLUDE_LIST\nsolve_?\nEND_EXCLUDE_LIST\nBEGIN_FILE_EXCLUDE_LIST\n*.h\n/usr/*\nio/*.c\nEND_FILE_EXCLUDE_LIST";
        let selection = Selection::parse(text).unwrap();
        for (function, file, is_fortran, is_admitted) in [
            ("presolve", "/src/a.c", false, true),
            ("grid::at", "", false, true),
            ("step", "a.f90", true, true),
            ("step", "a.c", false, false),
            ("solve_x", "a.c", false, false),
            ("solve", "/src/a.h", false, false),
            ("solve", "/usr/a.c", false, false),
            ("solve", "/src/io/a.c", false, false),
        ] {
            assert_eq!(selection.admits(function, file, is_fortran), is_admitted, "{function} in {file}");
        }
    }
}
