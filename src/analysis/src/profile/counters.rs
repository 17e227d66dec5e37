//! The range of each counter's values, over all threads. Metrics are summed by region instead.

use std::collections::BTreeMap;

use kymo_trace::{NameId, Trace};
use serde::{Deserialize, Serialize};

#[derive(Serialize)]
pub struct Counter<'a> {
    pub name: &'a str,
    /// How many were recorded that are finite.
    pub values: u64,
    pub min: f64,
    pub max: f64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Level(u64, f64, f64);

impl Level {
    const NONE: Self = Self(0, f64::INFINITY, f64::NEG_INFINITY);

    fn add(&mut self, Self(values, min, max): Self) {
        *self = Self(self.0 + values, self.1.min(min), self.2.max(max));
    }
}

/// By name.
#[derive(Default, Serialize, Deserialize)]
pub struct Levels(Vec<Level>);

impl Levels {
    fn of(&mut self, name: usize) -> &mut Level {
        self.0.resize(self.0.len().max(name + 1), Level::NONE);
        &mut self.0[name]
    }

    #[inline(never)]
    pub fn add(&mut self, name: NameId, value: f64) {
        if value.is_finite() {
            self.of(name as usize).add(Level(1, value, value));
        }
    }

    pub fn merge(mut self, other: &Self) -> Self {
        other.0.iter().enumerate().for_each(|(name, level)| self.of(name).add(*level));
        self
    }

    /// By text.
    pub fn list(self, trace: &Trace) -> Vec<Counter<'_>> {
        let mut by_text = BTreeMap::new();
        for (name, level) in trace.names.iter().zip(self.0).filter(|(name, level)| level.0 > 0 && !name.is_metric()) {
            by_text.entry(name.text.as_str()).or_insert(Level::NONE).add(level);
        }
        by_text.into_iter().map(|(name, Level(values, min, max))| Counter { name, values, min, max }).collect()
    }
}
