//! The measurements that need no file.

use crate::{Attribute, Measurement};

type Values = &'static [(&'static str, &'static str)];

const PARALLEL: Values = &[("mpi", "true"), ("openmp", "ompt")];
/// TAU's default would have `kymo cc` compile the program's own calls away.
const OWN_CALLS: Values = &[("source_inst", "manual")];
const NO_SAMPLES: Values = &[("sample", "false")];
const EVERY_CALL: Values = &[("throttle", "false")];

const BUILT_IN: [(&str, &[Values]); 7] = [
    ("default", &[OWN_CALLS, PARALLEL]),
    ("manual", &[OWN_CALLS, NO_SAMPLES]),
    ("profile", &[OWN_CALLS, PARALLEL, NO_SAMPLES, &[("trace", "none")]]),
    ("trace", &[OWN_CALLS, PARALLEL, NO_SAMPLES, EVERY_CALL, &[("profile", "none"), ("callpath", "0")]]),
    ("sample", &[OWN_CALLS, PARALLEL, &[("unwind_depth", "10")]]),
    ("instrument", &[OWN_CALLS, PARALLEL, NO_SAMPLES, &[("compiler_inst", "always")]]),
    ("baseline", &[&[("baseline", "true")]]),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    BUILT_IN.iter().map(|(name, _)| *name)
}

pub fn find(name: &str) -> Option<Measurement> {
    let (_, values) = BUILT_IN.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))?;
    let mut measurement = Measurement::new(&name.to_ascii_lowercase());
    let values = values.iter().copied().flatten();
    measurement.built_in.extend(values.map(|(name, text)| (*name, Attribute::named(name).value(text))));
    Some(measurement)
}

impl Measurement {
    /// What `kymo run` uses if none is named or selected.
    pub fn for_run() -> Self {
        find("default").unwrap_or_default()
    }

    /// What a linked program uses if none is named.
    pub fn for_linked_program() -> Self {
        find("manual").unwrap_or_default()
    }
}
