//! Sizes and times as people type them. Crates that do this compute in floats, which a traced program may trap.

use std::ops::Range;

/// A decimal number and a unit, such as `1.5 GB`. `scale` gives the worth of a unit, which is in lower case.
fn quantity(text: &str, scale: impl Fn(&str) -> Option<u64>) -> Option<u64> {
    let text = text.trim().to_ascii_lowercase();
    let (number, unit) = text.split_at(text.find(|letter| !matches!(letter, '0'..='9' | '.')).unwrap_or(text.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = [whole, fraction].concat().parse().ok()?;
    let divisor = 10u128.checked_pow(fraction.len().try_into().ok()?)?;
    (digits.checked_mul(scale(unit.trim_start())?.into())? / divisor).try_into().ok()
}

pub fn bytes(text: &str) -> Option<u64> {
    quantity(text, |unit| {
        let unit = unit.strip_suffix('b').unwrap_or(unit);
        let (prefix, base) = unit.strip_suffix('i').map_or((unit, 1000u64), |prefix| (prefix, 1024));
        Some(base.pow(["", "k", "m", "g", "t", "p"].iter().position(|known| *known == prefix)? as u32))
    })
}

/// A number alone is in seconds.
pub fn nanoseconds(text: &str) -> Option<u64> {
    quantity(text, |unit| match unit {
        "ns" => Some(1),
        "us" | "µs" => Some(1000),
        "ms" => Some(1_000_000),
        "s" | "" => Some(1_000_000_000),
        "min" => Some(60_000_000_000),
        "h" => Some(3_600_000_000_000),
        _ => None,
    })
}

/// The window of a run that is recorded whole.
pub const ALWAYS: Range<u64> = 0..u64::MAX;

/// `FROM..TO` in nanoseconds. Either end may be left out, and a colon or a dash may stand between them.
///
/// A start without a unit has that of the end, as in `100..200ms`.
pub fn window(text: &str) -> Option<Range<u64>> {
    if text.eq_ignore_ascii_case("all") {
        return Some(ALWAYS);
    }
    let (from, to) = text.split_once("..").or_else(|| text.split_once([':', '-']))?;
    let end = |text: &str, open| if text.trim().is_empty() { Some(open) } else { nanoseconds(text) };
    let lacks_unit = from.trim_end().ends_with(|letter: char| letter.is_ascii_digit());
    let unit = if lacks_unit { to.trim_start_matches(|letter| matches!(letter, '0'..='9' | '.' | ' ')) } else { "" };
    Some(end(&[from, unit].concat(), ALWAYS.start)?..end(to, ALWAYS.end)?).filter(|window| !window.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_read_as_people_type_them() {
        for (text, size) in [("4096", 4096), ("2MB", 2_000_000), ("2 mib", 2 << 20), (" 1.5G\r", 1_500_000_000)] {
            assert_eq!(bytes(text), Some(size), "{text}");
        }
        for text in ["1,5G", "-1", "", ".", "1.2.3", "big", "99999999PB"] {
            assert_eq!(bytes(text), None, "{text}");
        }
    }

    #[test]
    fn a_window_may_be_open_at_either_end_but_not_empty() {
        assert_eq!(window("0.5s..2MIN"), Some(500_000_000..120_000_000_000));
        assert_eq!(window("1..2 min"), Some(60_000_000_000..120_000_000_000));
        assert_eq!(window("100-200ms"), Some(100_000_000..200_000_000));
        assert_eq!(window("10 ms:"), Some(10_000_000..u64::MAX));
        assert_eq!(window("..3us"), Some(0..3000));
        for text in ["2s..1s", "1..1", "5s", "1..soon"] {
            assert_eq!(window(text), None, "{text}");
        }
    }
}
