//! Data for the script: JSON, compressed and then in Base64, in which no text of a user's can be taken for markup.

use std::io::BufWriter;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use kymo_analysis::overview::Budget;
use kymo_analysis::overview::vocabulary::clipped;
use kymo_trace::{At, Error, Result};
use serde::Serialize;
use serde_json::Value;

/// With less, every list is down to one item.
const LEAST_BUDGET: f64 = 1e-6;
/// Sizes follow the budget only roughly, so a further try aims lower than it seems to need.
const CAUTION: f64 = 0.7;

pub struct Block(pub String);

impl Block {
    /// The data that the largest budget gives which fits in `room` bytes.
    pub fn within<T: Serialize>(room: usize, output: &Path, data: impl Fn(Budget) -> Result<T>) -> Result<Self> {
        let mut budget = Budget::WHOLE;
        while budget.0 > LEAST_BUDGET {
            let mut packer = GzEncoder::new(Vec::new(), Compression::new(4));
            serde_json::to_writer(BufWriter::new(&mut packer), &data(budget)?).at(output)?;
            let text = BASE64_STANDARD.encode(packer.finish().at(output)?);
            if text.len() <= room {
                return Ok(Self(text));
            }
            budget.0 *= CAUTION * room as f64 / text.len() as f64;
        }
        Err(Error::new(output, "even a summary does not fit in one page"))
    }
}

/// Clips every text, and keeps the first `most` items of every list. A list `x` that lost some gets an `omitted_x`.
pub fn bounded(value: Value, most: usize) -> Value {
    match value {
        Value::String(text) => clipped(&text).into(),
        Value::Array(items) => items.into_iter().take(most).map(|item| bounded(item, most)).collect(),
        Value::Object(fields) => Value::from_iter(fields.into_iter().flat_map(|(key, field)| {
            let omitted = field.as_array().map_or(0, |items| items.len().saturating_sub(most));
            let remark = (omitted > 0).then(|| (format!("omitted_{key}"), omitted.into()));
            remark.into_iter().chain([(key, bounded(field, most))])
        })),
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_list_says_how_much_it_lost() {
        let cut = bounded(json!({"long": [1, 2, 3], "inner": {"short": ["a\n"]}}), 2);
        assert_eq!(cut, json!({"omitted_long": 1, "long": [1, 2], "inner": {"short": ["a\\n"]}}));
    }

    #[test]
    fn what_does_not_compress_gets_a_smaller_budget() {
        let noise = |budget: Budget| Ok(Vec::from_iter((0..budget.of(20_000) as u64).map(|at| at.pow(3) % 999_983)));
        let size = |room| Block::within(room, "page".as_ref(), noise).map(|block| block.0.len());
        assert!((2_000..=10_000).contains(&size(10_000).unwrap()));
        assert!(size(1).is_err());
    }
}
