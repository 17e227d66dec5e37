//! An event's arguments, as Perfetto's debug annotations.

use kymo_trace::arguments::{Arguments, Value, text_of};

use super::wire::Fields;
use super::wire::field::annotation::*;
use super::wire::field::event::ANNOTATION;
use crate::json;

/// What lies deeper becomes JSON, since readers of protocol buffers limit the depth of messages.
const DEEPEST: u32 = 16;

pub fn add(event: &mut Fields<'_>, key: &str, value: impl Into<Value>) {
    put(event, ANNOTATION, Some(key), &value.into(), 0);
}

#[inline(always)]
pub fn add_all(event: &mut Fields<'_>, arguments: Option<&Arguments>) {
    if let Some(arguments) = arguments {
        arguments.pairs().into_iter().for_each(|(key, value)| add(event, &key, value));
    }
}

fn put(parent: &mut Fields<'_>, field: u32, key: Option<&str>, value: &Value, depth: u32) {
    parent.message(field, |out| {
        key.into_iter().for_each(|key| out.text(NAME, key));
        match value {
            Value::Boolean(truth) => out.number(BOOLEAN, *truth),
            Value::Integer(number) => match number.as_i64() {
                Some(signed) => out.number(INTEGER, signed as u64),
                None => out.number(UNSIGNED, number.as_u64().unwrap_or_default()),
            },
            Value::F32(_) | Value::F64(_) => out.fixed(FLOAT, value.as_f64().unwrap_or_default().to_bits()),
            Value::String(_) => out.text(TEXT, &text_of(value)),
            Value::Binary(bytes) | Value::Ext(_, bytes) => out.text(TEXT, &hex::encode(bytes)),
            Value::Array(items) if !items.is_empty() && depth < DEEPEST => {
                items.iter().for_each(|item| put(out, ITEM, None, item, depth + 1));
            }
            Value::Map(pairs) if !pairs.is_empty() && depth < DEEPEST => {
                pairs.iter().for_each(|(key, item)| put(out, ENTRY, Some(&text_of(key)), item, depth + 1));
            }
            _ => out.text(JSON, &json::value(value).to_string()),
        }
    });
}
