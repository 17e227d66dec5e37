//! Maps are written in Python's regular expressions, which differ from the `regex` crate's in a few places.

use regex::bytes::{RegexSet, RegexSetBuilder};

/// For the compiled patterns, and for what each thread remembers of its searches.
const MAX_BYTES: usize = 32 << 20;

/// Without Unicode's tables, which symbols don't need and which take long to compile.
pub fn compile<'a>(patterns: impl Iterator<Item = &'a str>) -> Result<RegexSet, String> {
    let mut builder = RegexSetBuilder::new(patterns.map(from_python));
    builder.unicode(false).size_limit(MAX_BYTES).dfa_size_limit(MAX_BYTES).build().map_err(|error| {
        // The lines before the last only point at the place.
        error.to_string().lines().last().unwrap_or("").trim_start_matches("error: ").into()
    })
}

/// Whether what follows a `{` makes it a repetition.
fn is_repetition(rest: &str) -> bool {
    let inside = &rest[..rest.find(|letter: char| !letter.is_ascii_digit() && letter != ',').unwrap_or(rest.len())];
    !inside.is_empty() && inside.matches(',').count() <= 1 && rest[inside.len()..].starts_with('}')
}

fn from_python(pattern: &str) -> String {
    let (mut out, mut letters) = (String::new(), pattern.chars());
    // In a class, where its first member is in `out`.
    let mut class = None;
    while let Some(letter) = letters.next() {
        let rest = letters.as_str();
        match (letter, class) {
            ('\\', _) => match letters.next() {
                // The crate takes these for the ends of a word.
                Some(bracket @ ('<' | '>')) => out.push(bracket),
                Some('Z') => out.push_str(r"\z"),
                other => out.extend(['\\'].into_iter().chain(other)),
            },
            ('[', None) => {
                out.push(letter);
                class = Some(out.len() + usize::from(rest.starts_with('^')));
            }
            (']', Some(first)) if out.len() > first => {
                out.push(letter);
                class = None;
            }
            // The crate has classes within classes, and operations on them.
            ('[' | ']' | '&' | '~', Some(_)) => out.extend(['\\', letter]),
            ('{', None) if !is_repetition(rest) => out.push_str(r"\{"),
            ('{', None) if rest.starts_with(',') => out.push_str("{0"),
            _ => out.push(letter),
        }
    }
    out
}
