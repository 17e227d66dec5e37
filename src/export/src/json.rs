//! The model's values as JSON.

use kymo_trace::arguments::{self, Arguments, text_of};
use kymo_trace::{Id, Trace};
use serde_json::{Map, Value};

pub fn string(text: &str) -> String {
    Value::from(text).to_string()
}

/// JSON has no numbers that are not finite, so those become `NaN`, `inf` and `-inf`.
pub fn float(number: f64) -> Value {
    if number.is_finite() { number.into() } else { number.to_string().into() }
}

/// Bytes become hexadecimal text.
pub fn value(packed: &arguments::Value) -> Value {
    use arguments::Value::*;
    match packed {
        Nil => Value::Null,
        Boolean(truth) => (*truth).into(),
        Integer(number) => number.as_i64().map_or_else(|| number.as_u64().into(), Value::from),
        F32(number) => float((*number).into()),
        F64(number) => float(*number),
        String(_) => text_of(packed).into(),
        Binary(bytes) | Ext(_, bytes) => hex::encode(bytes).into(),
        Array(items) => items.iter().map(value).collect(),
        Map(pairs) => pairs.iter().map(|(key, item)| (text_of(key), value(item))).collect(),
    }
}

pub fn object(arguments: Option<&Arguments>) -> Map<String, Value> {
    arguments.into_iter().flat_map(Arguments::pairs).map(|(key, item)| (key, value(&item))).collect()
}

pub fn id(trace: &Trace, id: Id) -> Value {
    match id {
        Id::Number(number) => number.into(),
        Id::Name(name) => trace.names[name as usize].text.as_str().into(),
    }
}
