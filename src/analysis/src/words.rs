//! Numbers and names in sentences and tables.

use std::borrow::Cow;
use std::ops::Range;

use comfy_table::{CellAlignment, Table, presets};

/// How many items of a list a sentence names.
const LISTED: usize = 8;

/// "1 event", "2 events", "2 processes".
pub fn count(number: u64, noun: &str) -> String {
    let plural = if noun.ends_with('s') { "es" } else { "s" };
    format!("{number} {noun}{}", if number == 1 { "" } else { plural })
}

/// With at least three digits, in the unit that suits it.
pub fn duration(ns: u64) -> String {
    in_units(ns, &["ns", "us", "ms", "s"])
}

/// A part of 1, with a decimal below 10%.
pub fn percent(part: f64) -> String {
    format!("{:.*}%", usize::from(part < 0.0995), 100.0 * part)
}

/// As [`duration`], for bytes.
pub fn size(bytes: u64) -> String {
    in_units(bytes, &["B", "kB", "MB", "GB", "TB"])
}

/// Each unit is a thousand times the one before.
fn in_units(number: u64, units: &[&str]) -> String {
    let steps = (number.checked_ilog(1000).unwrap_or(0) as usize).min(units.len() - 1);
    let (value, unit) = (number as f64 / 1e3f64.powi(steps as i32), units[steps]);
    if steps == 0 {
        return format!("{number} {unit}");
    }
    format!("{value:.*} {unit}", 2usize.saturating_sub(value.log10() as usize))
}

/// "+12.5%" for 0.125.
pub fn growth(fraction: f64) -> String {
    format!("{:+.1}%", 100.0 * fraction)
}

/// The first few items, and how many more there are.
pub fn list(items: impl ExactSizeIterator<Item = String>) -> String {
    let more = items.len().saturating_sub(LISTED);
    let listed = items.take(LISTED).collect::<Vec<_>>().join(", ");
    if more == 0 { listed } else { format!("{listed} and {more} more") }
}

/// "3", or "0-2".
pub fn span(span: &Range<u32>) -> String {
    match span.len() {
        1 => span.start.to_string(),
        _ => format!("{}-{}", span.start, span.end - 1),
    }
}

/// "rank 3", or "ranks 0-2, 5".
pub fn numbered(noun: &str, spans: &[Range<u32>]) -> String {
    let counted = count(spans.iter().map(|span| span.len() as u64).sum(), noun);
    format!("{} {}", counted.split_once(' ').map_or(noun, |(_, noun)| noun), list(spans.iter().map(span)))
}

/// Rising numbers, as spans of consecutive ones.
pub fn spans(numbers: impl Iterator<Item = u32>) -> Vec<Range<u32>> {
    numbers.fold(Vec::new(), |mut spans, number| {
        match spans.last_mut() {
            Some(Range { end, .. }) if *end == number => *end += 1,
            _ => spans.push(number..number + 1),
        }
        spans
    })
}

/// A user's text on one line, with nothing in it that a terminal would obey.
pub fn one_line(text: &str) -> Cow<'_, str> {
    let breaks_out = |letter: char| letter.is_control() || matches!(letter, '\u{2028}' | '\u{2029}');
    let escaped =
        |letter: char| if breaks_out(letter) { letter.escape_default().collect() } else { letter.to_string() };
    if text.contains(breaks_out) { text.chars().map(escaped).collect() } else { text.into() }
}

/// Each row ends in a text, which stays out of the table so that one long text does not pad every line.
pub fn columns<const N: usize>(header: ([&str; N], &str), rows: impl Iterator<Item = ([String; N], String)>) -> String {
    let (cells, texts): (Vec<_>, Vec<_>) = rows.unzip();
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header.0).add_rows(cells);
    table.column_iter_mut().for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    let texts = [header.1].into_iter().chain(texts.iter().map(String::as_str));
    table.lines().zip(texts).map(|(line, text)| format!("{line} {}\n", one_line(text))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_keep_three_digits() {
        let texts = [0, 999, 1_000, 12_345, 123_456_789, 7_200_000_000_000].map(duration);
        assert_eq!(texts, ["0 ns", "999 ns", "1.00 us", "12.3 us", "123 ms", "7200 s"]);
    }

    #[test]
    fn ranks_are_named_in_spans() {
        assert_eq!(numbered("rank", &spans([3].into_iter())), "rank 3");
        assert_eq!(numbered("process", &spans([0, 1, 2, 5].into_iter())), "processes 0-2, 5");
        assert!(numbered("rank", &spans((0..40).step_by(2))).ends_with("14 and 12 more"));
    }
}
