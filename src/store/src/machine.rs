//! What is detected of the platform and the machine, under TheBundle's keys.

use rustix::system::uname;
use serde_json::{Value, json};

use crate::profile::About;

/// Such as `linux-x86_64`.
pub fn platform() -> String {
    format!("{}-{}", std::env::consts::OS, uname().machine().to_string_lossy())
}

pub fn name() -> String {
    uname().nodename().to_string_lossy().into()
}

pub fn meta() -> About {
    let cpus = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let processor = cpus.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
    let facts: [(&str, Value); _] = [
        ("system", json!(std::env::consts::OS)),
        ("arch", json!(uname().machine().to_string_lossy())),
        ("node", json!(name())),
        ("release", json!(uname().release().to_string_lossy())),
        ("processor", json!(processor.map_or("", |(_, model)| model.trim()))),
        ("is_64bits", json!(if usize::BITS == 64 { "True" } else { "False" })),
    ];
    facts.into_iter().map(|(key, value)| (key.into(), value)).collect()
}
