//! Appends the pieces of a line to a block, at a fraction of the cost of `write!`.

use std::borrow::Cow;

use jiff::Timestamp;
use kymo_trace::Trace;

pub trait Piece {
    fn append_to(self, block: &mut Vec<u8>);
}

impl Piece for &str {
    #[inline(always)]
    fn append_to(self, block: &mut Vec<u8>) {
        block.extend_from_slice(self.as_bytes());
    }
}

macro_rules! integer_pieces {
    ($($integer:ty),*) => {$(
        impl Piece for $integer {
            #[inline(always)]
            fn append_to(self, block: &mut Vec<u8>) {
                itoa::Buffer::new().format(self).append_to(block);
            }
        }
    )*};
}
integer_pieces!(i32, u32, i64, u64, usize);

/// The shortest form that reads back the same; `NaN`, `inf` and `-inf` for what is not finite.
impl Piece for f64 {
    fn append_to(self, block: &mut Vec<u8>) {
        format!("{self:?}").append_to(block);
    }
}

/// Appends each piece in turn.
macro_rules! put {
    ($block:expr, $($piece:expr),+ $(,)?) => {{
        let block: &mut Vec<u8> = $block;
        $($crate::text::Piece::append_to($piece, block);)+
    }};
}
pub(crate) use put;

pub fn json_string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Every name as a JSON string.
pub fn json_names(trace: &Trace) -> Vec<String> {
    trace.names.iter().map(|name| json_string(&name.text)).collect()
}

/// Text that a spreadsheet would take for a formula gets an apostrophe in front. So does text that starts with one.
pub fn spreadsheet_safe(text: &str) -> Cow<'_, str> {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r', '\'']);
    if is_formula { format!("'{text}").into() } else { text.into() }
}

/// A time on the wall clock, in UTC.
pub fn date(wall_ns: u64, format: &str) -> String {
    Timestamp::from_nanosecond(wall_ns.into()).unwrap_or_default().strftime(format).to_string()
}
