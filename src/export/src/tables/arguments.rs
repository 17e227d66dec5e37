//! The rows of arguments. Their keys and texts are rows of a table of their own, so that these stay plain numbers.

use std::collections::HashMap;

use kymo_trace::Result;
use kymo_trace::arguments::{Arguments, Value, text_of};

use super::schema::Cell::{Float, Int64, Text, Word};
use super::schema::{Store, TABLES, Table, large};
use crate::json;

/// Short texts mostly repeat, and this many are stored only once.
const REMEMBERED_TEXTS: usize = 1 << 16;
const SHORT_BYTES: usize = 128;

#[derive(Default)]
pub struct ArgumentRows {
    texts: i64,
    remembered: HashMap<String, i64>,
}

impl ArgumentRows {
    fn text(&mut self, store: &mut impl Store, text: String) -> Result<i64> {
        if let Some(&row) = self.remembered.get(&text) {
            return Ok(row);
        }
        store.row(Table::Texts, [Text(&text)])?;
        if self.remembered.len() < REMEMBERED_TEXTS && text.len() <= SHORT_BYTES {
            self.remembered.insert(text, self.texts);
        }
        self.texts += 1;
        Ok(self.texts - 1)
    }

    /// Adds the arguments of a row of `table`.
    #[inline(never)]
    pub fn add(&mut self, store: &mut impl Store, table: Table, row: u64, arguments: &Arguments) -> Result<()> {
        for (key, value) in arguments.pairs() {
            let key = self.text(store, key)?;
            let (kind, integer, real, text) = match (&value, value.as_i64(), value.as_f64()) {
                (_, Some(integer), _) => ("integer", integer, integer as f64, -1),
                (Value::Boolean(truth), ..) => ("boolean", i64::from(*truth), f64::from(*truth), -1),
                (Value::F32(_) | Value::F64(_), _, Some(real)) => ("float", 0, real, -1),
                // HDF5's strings end at a NUL.
                (Value::String(text), ..) if !text.as_bytes().contains(&0) => {
                    ("text", 0, f64::NAN, self.text(store, text_of(&value))?)
                }
                _ => ("json", 0, f64::NAN, self.text(store, json::value(&value).to_string())?),
            };
            let owner = Word(TABLES[table as usize].0);
            store.row(
                Table::Argument,
                [owner, large(row), Int64(key), Word(kind), Int64(integer), Float(real), Int64(text)],
            )?;
        }
        Ok(())
    }
}
