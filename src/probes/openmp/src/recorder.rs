//! The recorder, in the terms of constructs.

use kymo_format::site::openmp::{CATEGORY, Construct};
pub use kymo_probe_support::recorder::{
    NO_NAME, begin_always, begin_region as begin, describe, end_region as end, note,
};
use kymo_probe_support::recorder::{fact, name_at};

/// Gives [`NO_NAME`] for a construct that the measurement leaves out.
pub fn name(construct: Construct, address: usize) -> u32 {
    name_at(CATEGORY, construct.name().as_bytes(), address)
}

/// A region of no length.
#[inline(always)]
pub fn mark(name: u32) {
    end(begin(name));
}

pub fn name_runtime(text: &str) {
    fact("openmp_runtime", text);
}
