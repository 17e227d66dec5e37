//! The measurement that made a trace, as the trace stores it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::members::Members;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Measurement {
    pub name: String,
    /// Every attribute that has a value, by default or not.
    pub attributes: BTreeMap<String, Setting>,
    /// The ranks that were to record, unless all were.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ranks: Option<Members>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Setting {
    Switch(bool),
    Number(i64),
    Text(String),
    List(Vec<String>),
}

impl Measurement {
    pub fn is_on(&self, attribute: &str) -> bool {
        self.attributes.get(attribute) == Some(&Setting::Switch(true))
    }

    pub fn number(&self, attribute: &str) -> Option<i64> {
        if let Setting::Number(number) = self.attributes.get(attribute)? { Some(*number) } else { None }
    }

    pub fn text(&self, attribute: &str) -> Option<&str> {
        if let Setting::Text(text) = self.attributes.get(attribute)? { Some(text) } else { None }
    }
}
