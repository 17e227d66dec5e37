//! The way back from the model's forms to those of a database.

use kymo_format::general;

use crate::arguments::{Arguments, Value};

impl Arguments {
    /// Each key, with its value as a recorder stores it.
    pub fn to_record(&self) -> impl Iterator<Item = (String, general::Value<'static>)> {
        self.pairs().into_iter().map(|(key, value)| (key, recordable(value)))
    }
}

fn recordable(value: Value) -> general::Value<'static> {
    match (value.as_i64(), value) {
        (Some(number), _) => general::Value::Integer(number),
        (_, Value::F64(number)) => general::Value::Float(number),
        (_, Value::Boolean(truth)) => general::Value::Boolean(truth),
        (_, Value::String(text)) => general::Value::Text(text.into_bytes().into()),
        (_, other) => general::Value::Packed(crate::arguments::packed(&other).into()),
    }
}
