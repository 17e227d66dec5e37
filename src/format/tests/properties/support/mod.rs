//! What the properties share: inputs, a stand-in for the recorder, and a plain reader.

pub mod inputs;
pub mod reading;
pub mod recording;

use proptest::test_runner::{Config, RngSeed};

/// The same cases on every run, and no files left behind.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0x6b79_6d6f), failure_persistence: None, ..Config::default() }
}
