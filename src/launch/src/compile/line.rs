//! What a compiler's command line asks for.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::Path;

/// With one of these the compiler does not link a program or a library.
const WITHOUT_LINKING: [&str; 7] = ["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only", "-r"];
const SOURCES: [&str; 6] = ["c", "cc", "cpp", "cxx", "c++", "cu"];
const HEADERS: [&str; 4] = ["h", "hh", "hpp", "hxx"];
const OBJECTS: [&str; 3] = ["o", "a", "so"];
/// Flags whose value may look like a source.
const WITH_A_FILE: [&str; 5] = ["-o", "-include", "-MF", "-MT", "-MQ"];

fn has_extension(word: &OsStr, extensions: &[&str]) -> bool {
    Path::new(word).extension().is_some_and(|own| extensions.iter().any(|known| own.eq_ignore_ascii_case(known)))
}

pub fn is_fortran(source: &OsStr) -> bool {
    kymo_symbols::is_fortran(&source.to_string_lossy())
}

/// The arguments, with the words of a file in place of each `@FILE`.
pub struct Line(pub Vec<OsString>);

impl Line {
    pub fn new(given: &[OsString]) -> Self {
        let expanded = |word: &OsString| {
            let text = word.to_str().and_then(|word| fs::read_to_string(word.strip_prefix('@')?).ok());
            text.map_or(vec![word.clone()], |text| {
                text.split_whitespace().map(|word| word.trim_matches(['"', '\'']).into()).collect()
            })
        };
        Self(given.iter().flat_map(expanded).collect())
    }

    pub fn has_any(&self, flags: &[&str]) -> bool {
        self.0.iter().any(|word| flags.iter().any(|flag| word == flag))
    }

    /// Each with its place.
    pub fn sources(&self) -> impl Iterator<Item = (usize, &OsStr)> {
        let is_value = |place: usize| place > 0 && WITH_A_FILE.iter().any(|flag| self.0[place - 1] == *flag);
        let words = self.0.iter().map(OsString::as_os_str).enumerate();
        words.filter(move |&(place, word)| {
            (has_extension(word, &SOURCES) || is_fortran(word))
                && !word.as_encoded_bytes().starts_with(b"-")
                && !is_value(place)
        })
    }

    fn has_file(&self, extensions: &[&str]) -> bool {
        self.0.iter().any(|word| has_extension(word, extensions))
    }

    fn has_code(&self) -> bool {
        self.has_file(&OBJECTS) || self.sources().next().is_some()
    }

    /// A build system may only be asking for the compiler's version.
    pub fn builds(&self) -> bool {
        self.has_code() || self.has_any(&["-o"])
    }

    pub fn links(&self) -> bool {
        !self.has_any(&WITHOUT_LINKING) && (self.has_code() || !self.has_file(&HEADERS))
    }

    pub fn is_static(&self) -> bool {
        self.has_any(&["-static", "-static-pie"])
    }

    /// By the flags of GCC and Clang, Intel, NVIDIA and IBM.
    pub fn has_openmp(&self) -> bool {
        let flags = ["-fopenmp", "-fiopenmp", "-qopenmp", "-mp", "-qsmp"];
        self.0.iter().filter_map(|word| word.to_str()?.split('=').next()).any(|word| flags.contains(&word))
    }
}
