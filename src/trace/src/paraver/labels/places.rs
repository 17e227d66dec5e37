//! Values for functions and source lines, which count from 1 in the order of the trace's names.

use indexmap::IndexSet;
use kymo_format::site::Symbol;
use kymo_symbols::{address, file_name};

use super::EventTypes;
use crate::Name;

/// PyPOP leaves the time of a function with a larger value out of OpenMP's. All from here on share this one.
const LAST_VALUE: usize = 100_000;

#[derive(Default)]
pub struct Places {
    functions: IndexSet<String>,
    lines: IndexSet<String>,
}

fn value(labels: &mut IndexSet<String>, label: String) -> u32 {
    let is_full = labels.len() >= LAST_VALUE - 1 && !labels.contains(&label);
    labels.insert_full(if is_full { "Others".into() } else { label }).0 as u32 + 1
}

/// As Extrae has it: `12 (heat.c, heat)`.
fn line(symbol: &Symbol) -> String {
    match symbol.line {
        0 => address(&symbol.site),
        line => format!("{line} ({}, {})", file_name(&symbol.file), file_name(&symbol.site.module)),
    }
}

impl Places {
    /// Returns the values of its function and its line.
    pub fn add_caller(&mut self, symbol: &Symbol) -> (u32, u32) {
        let function = if symbol.function.is_empty() { address(&symbol.site) } else { symbol.function.clone() };
        (value(&mut self.functions, function), value(&mut self.lines, line(symbol)))
    }

    /// The same. Its whole name stands for its function, by which PyPOP tells regions apart.
    pub fn add_construct(&mut self, name: &Name) -> (u32, u32) {
        let line = name.symbol.as_ref().map_or_else(|| name.text.clone(), line);
        (value(&mut self.functions, name.text.clone()), value(&mut self.lines, line))
    }

    /// The labels of a type for functions and of one for lines, if there are any places.
    pub fn blocks(&self, function: (u32, &str), line: (u32, &str)) -> Vec<EventTypes> {
        let block = |(kind, labels): ((u32, &str), &IndexSet<String>)| {
            let mut block = EventTypes::new(&[kind], &[(0, "End")]);
            block.values.extend((1..).zip(labels.iter().cloned()));
            (!labels.is_empty()).then_some(block)
        };
        [(function, &self.functions), (line, &self.lines)].into_iter().filter_map(block).collect()
    }
}
