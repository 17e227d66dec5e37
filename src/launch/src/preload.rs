//! The libraries that a measurement puts into a program.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use kymo_measurement::{Environment, Measurement, PROBES, Probe, Way};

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
    let would_mislead =
        |probe: &Probe| probe.attribute.starts_with("mpi") && program.is_some_and(program::does_without_mpi);
    let probes = PROBES.iter().filter(|probe| measurement.loads(probe) && !would_mislead(probe));
    let mut probes: Vec<_> = probes.map(|probe| (format!("lib/kymo/{}", probe.file), probe.way)).collect();
    probes.dedup();
    probes.insert(0, (RECORDER.into(), Way::Preloaded));
    probes.push((PROCESS_PROBE.into(), Way::Preloaded));
    let wanted = Vec::from_iter(probes.iter().map(|(path, _)| path.as_str()));
    let prefix = payload.provide(&wanted).map_err(|cause| format!("can't unpack kymo's libraries: {cause}"))?;

    let (mut variables, mut preloads) = (Variables::new(), Vec::new());
    let mut extend = |name: &str, ours: &OsStr, separator| {
        variables.insert(name.into(), put_first(ours, separator, environment.get(name)));
    };
    for (path, way) in probes.into_iter().map(|(path, way)| (prefix.join(path).into_os_string(), way)) {
        match way {
            Way::Preloaded => preloads.push(path),
            Way::NamedIn(name, None) if environment.get(name).is_some() => {}
            Way::NamedIn(name, separator) => extend(name, &path, separator.unwrap_or_default()),
        }
    }
    extend("LD_PRELOAD", &preloads.join(OsStr::new(":")), ":");
    // AddressSanitizer ends a program in which any library comes before its own.
    extend("ASAN_OPTIONS", "verify_asan_link_order=0".as_ref(), ":");
    Ok(variables)
}

/// Adds to a list, unless an outer `kymo run` has.
fn put_first(ours: &OsStr, separator: &str, theirs: Option<&OsStr>) -> OsString {
    match theirs {
        Some(theirs) if theirs.as_bytes().starts_with(ours.as_bytes()) => theirs.into(),
        Some(theirs) => [ours, theirs].join(OsStr::new(separator)),
        None => ours.into(),
    }
}
