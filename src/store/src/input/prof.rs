//! The `.prof` of Python's `cProfile` and `profile`.

use std::io::Read;

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::MOST_ROWS;
pub use super::marshal::starts_dict_of_tuples as starts;
use super::marshal::{Parser, Value};
use crate::profile::Function;

/// Of the file, and of all its functions' names, each of which may refer to one long text. Real files have megabytes.
const MOST_BYTES: usize = 256 << 20;

fn parse(bytes: &[u8]) -> Result<Vec<Function>, String> {
    if !starts(bytes) {
        return Err(if bytes.is_empty() { "it is empty" } else { "it does not start as one" }.into());
    }
    let (mut parser, mut text_bytes) = (Parser::new(bytes), 0);
    let mut sums = IndexMap::<_, (i64, f64, f64), RandomState>::default();
    parser.open()?;
    while let Some(item) = parser.item(0)? {
        let (Value::Place(path, line, function), Value::Figures(calls, exclusive, inclusive)) = item else {
            return Err("it has an entry that is not a function with its calls and times".into());
        };
        text_bytes += path.len() + function.len();
        if text_bytes > MOST_BYTES || sums.len() >= MOST_ROWS {
            return Err(format!("it has over {MOST_ROWS} functions, or over {} MiB of their names", MOST_BYTES >> 20));
        }
        // The file may come from Windows.
        let file = path.rsplit(|byte| matches!(byte, b'/' | b'\\')).next().unwrap_or(path);
        let sum = sums.entry((file, line, function)).or_default();
        *sum = (sum.0.saturating_add(calls), sum.1 + exclusive, sum.2 + inclusive);
    }
    if !parser.rest.is_empty() {
        return Err("more follows after its end".into());
    }
    let row = |((file, line_number, function), (call_count, total_time, cumulative_time))| {
        let [file, function] = [file, function].map(|text| String::from_utf8_lossy(text).into());
        Function { file, line_number, function, call_count, total_time, cumulative_time }
    };
    Ok(sums.into_iter().map(row).collect())
}

pub fn read(file: impl Read) -> Result<Vec<Function>, String> {
    let mut bytes = Vec::new();
    file.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    if bytes.len() > MOST_BYTES {
        return Err(format!("a .prof may have at most {} MiB", MOST_BYTES >> 20));
    }
    parse(&bytes).map_err(|cause| format!("it can't be read as cProfile's .prof: {cause}"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// As Python 2 writes `{("a/f.py", 7, "f"): (2**31, 3, 0.5, 1, {("a/f.py", 7, "f"): 3})}`.
    const OLD: &[u8] = b"{(\x03\0\0\0t\x06\0\0\0a/f.pyi\x07\0\0\0s\x01\0\0\0f\
        (\x05\0\0\0I\0\0\0\x80\0\0\0\0i\x03\0\0\0g\0\0\0\0\0\0\xe0\x3fi\x01\0\0\0\
        {(\x03\0\0\0R\0\0\0\0i\x07\0\0\0s\x01\0\0\0fi\x03\0\0\x0000";

    #[test]
    fn python_2_is_read() {
        let (file, function) = ("f.py".into(), "f".into());
        let row =
            Function { file, line_number: 7, function, call_count: 1 << 31, total_time: 0.5, cumulative_time: 1.0 };
        assert_eq!(parse(OLD), Ok(vec![row]));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_cut_is_refused_and_damage_is_survived(at in 0..OLD.len(), byte: u8) {
            prop_assert!(parse(&OLD[..at]).is_err());
            let mut damaged = OLD.to_vec();
            damaged[at] = byte;
            prop_assert!(parse(&damaged).map_or(0, |rows| rows.len()) <= 1);
        }
    }
}
