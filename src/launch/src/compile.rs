//! `kymo cc`: a compiler's command line, with the flags that the measurement needs.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{self, Path};
use std::process::{Command, ExitCode};

use kymo_measurement::{FUNCTION_PROBE, Measurement};

use crate::payload::Payload;
use crate::preload::{PROCESS_PROBE, RECORDER};
use crate::run::{Request, WRONG_USAGE, cannot_run, choose};
use crate::say;

const HEADERS: [&str; 2] = ["include/kymo.h", "include/kymo.hpp"];
/// With one of these the compiler does not link a program or a library.
const WITHOUT_LINKING: [&str; 7] = ["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only", "-r"];
const SOURCES: [&str; 6] = ["c", "cc", "cpp", "cxx", "c++", "cu"];
const HEADER_FILES: [&str; 4] = ["h", "hh", "hpp", "hxx"];
const OBJECTS: [&str; 3] = ["o", "a", "so"];

fn has_extension(word: &OsStr, extensions: &[&str]) -> bool {
    Path::new(word).extension().is_some_and(|own| extensions.iter().any(|known| own.eq_ignore_ascii_case(known)))
}

fn is_source(word: &&OsString) -> bool {
    has_extension(word, &SOURCES) || kymo_symbols::is_fortran(&word.to_string_lossy())
}

/// A source file that the select file leaves out is spared even the cost of the hooks.
fn wants_hooks(measurement: &Measurement, arguments: &[OsString]) -> bool {
    let selection = measurement.selection().ok().flatten().unwrap_or_default();
    let is_admitted =
        |source: &OsString| path::absolute(source).is_ok_and(|path| selection.admits_file(&path.to_string_lossy()));
    let mut sources = arguments.iter().filter(is_source).peekable();
    measurement.is_on("compiler_inst") && (sources.peek().is_none() || sources.any(is_admitted))
}

/// A word `@FILE` stands for the words in that file.
fn expanded(word: &OsString) -> Vec<OsString> {
    let text = word.to_str().and_then(|word| fs::read_to_string(word.strip_prefix('@')?).ok());
    text.map_or(vec![word.clone()], |text| {
        text.split_whitespace().map(|word| word.trim_matches(['"', '\'']).into()).collect()
    })
}

/// The arguments between kymo's. Fails with a sentence for the user.
fn extended(payload: &Payload, measurement: &Measurement, given: &[OsString]) -> Result<Vec<OsString>, String> {
    let arguments = &given.iter().flat_map(expanded).collect::<Vec<_>>();
    let has_file = |extensions: &[&str]| arguments.iter().any(|word| has_extension(word, extensions));
    let has_code = has_file(&OBJECTS) || arguments.iter().any(|word| is_source(&word));
    let has_any = |flags: &[&str]| arguments.iter().any(|word| flags.iter().any(|flag| word == flag));
    // A build system may only be asking for the compiler's version.
    if measurement.is_on("baseline") || !has_code && !has_any(&["-o"]) {
        return Ok(given.to_vec());
    }
    let function_probe = format!("lib/kymo/{FUNCTION_PROBE}");
    let probes = if measurement.is_on("compiler_inst") { &[function_probe.as_str(), PROCESS_PROBE][..] } else { &[] };
    let libraries = [probes, &[RECORDER]].concat();
    let prefix = payload
        .provide(&[&libraries[..], &HEADERS].concat())
        .map_err(|cause| format!("can't unpack kymo's files: {cause}"))?;

    // First, so that the user's own `-g0` or `-g3` wins. Lines and inlined frames need it.
    let mut all: Vec<OsString> = vec!["-g".into()];
    all.extend(wants_hooks(measurement, arguments).then(|| "-finstrument-functions".into()));
    all.extend(given.iter().cloned());
    all.push([OsStr::new("-I"), prefix.join("include").as_ref()].join(OsStr::new("")));
    if has_any(&["-static", "-static-pie"]) {
        say("kymo can't be preloaded into a static program; to record its own calls, link libkymo.a");
    } else if !has_any(&WITHOUT_LINKING) && (has_code || !has_file(&HEADER_FILES)) {
        let linked = libraries.iter().map(|library| prefix.join(library).into_os_string());
        let search = [OsStr::new("-rpath"), prefix.join("lib").as_ref()].join(OsStr::new("="));
        // The process probe only hides functions of the C library, which the program itself may not call.
        let mode = if probes.is_empty() { "--as-needed" } else { "--no-as-needed" };
        let words =
            ["--push-state".into(), mode.into()].into_iter().chain(linked).chain(["--pop-state".into(), search]);
        all.extend(words.flat_map(|word| ["-Xlinker".into(), word]));
    }
    Ok(all)
}

/// Becomes the compiler, unless that fails.
pub fn compile(payload: &Payload, request: &Request) -> ExitCode {
    let Some((compiler, arguments)) = request.command.split_first() else { return WRONG_USAGE.into() };
    let Ok((measurement, _)) = choose(request).map_err(say) else { return WRONG_USAGE.into() };
    let Ok(arguments) = extended(payload, &measurement, arguments).map_err(say) else { return ExitCode::FAILURE };
    cannot_run(compiler, &Command::new(compiler).args(arguments).exec())
}
