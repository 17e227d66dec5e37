//! The libraries that a measurement puts into a program.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use kymo_measurement::{Environment, Measurement, PROBES};

use crate::open_mpi::Variables;
use crate::payload::Payload;
use crate::program::{self, Obstacle};

pub const RECORDER: &str = "lib/libkymo.so.0";
pub const PROCESS_PROBE: &str = "lib/kymo/libkymo-process.so";

/// The variables that have them loaded. Fails with a sentence for the user.
pub fn variables(
    payload: &Payload,
    measurement: &Measurement,
    program: Option<&Path>,
    obstacle: Option<Obstacle>,
    environment: &Environment,
) -> Result<Variables, String> {
    // The loader of a 32-bit program would complain of each library.
    if measurement.is_on("baseline") || obstacle == Some(Obstacle::ThirtyTwoBit) {
        return Ok(Variables::new());
    }
    let would_mislead = |attribute| attribute == "mpi" && program.is_some_and(program::does_without_mpi);
    let probes = PROBES.iter().filter(|probe| measurement.is_on(probe.attribute) && !would_mislead(probe.attribute));
    let mut probes: Vec<_> = probes.map(|probe| format!("lib/kymo/{}", probe.file)).collect();
    probes.dedup();
    let mut wanted: Vec<_> =
        [RECORDER].into_iter().chain(probes.iter().map(String::as_str)).chain([PROCESS_PROBE]).collect();
    wanted.retain(|&path| payload.items.iter().any(|item| item.path == path));
    let prefix = payload.provide(&wanted).map_err(|cause| format!("can't unpack kymo's libraries: {cause}"))?;
    let paths: Vec<_> = wanted.iter().map(|library| prefix.join(library).into_os_string()).collect();
    let extended = |name: &str, ours: &OsStr| (name.into(), put_first(ours, environment.get(name)));
    // AddressSanitizer ends a program in which any library comes before its own.
    let sanitizer = extended("ASAN_OPTIONS", "verify_asan_link_order=0".as_ref());
    Ok([extended("LD_PRELOAD", &paths.join(OsStr::new(":"))), sanitizer].into())
}

/// Adds to a list that is divided by colons, unless an outer `kymo run` has.
fn put_first(ours: &OsStr, theirs: Option<&OsStr>) -> OsString {
    match theirs {
        Some(theirs) if theirs.as_bytes().starts_with(ours.as_bytes()) => theirs.into(),
        Some(theirs) => [ours, theirs].join(OsStr::new(":")),
        None => ours.into(),
    }
}
