//! `kymo cc`: a compiler's command line, with the flags that the measurement needs.

mod fortran;
mod line;
pub mod opari;

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::{self, Path};
use std::process::{Command, ExitCode};

use kymo_measurement::{FUNCTION_PROBE, Measurement, OPARI_PROBE};

use self::line::Line;
use crate::payload::Payload;
use crate::preload::{PROCESS_PROBE, RECORDER};
use crate::run::{Request, WRONG_USAGE, cannot_run, choose};
use crate::{program, say};

const HEADERS: [&str; 3] = ["include/kymo.h", "include/kymo.hpp", fortran::SOURCE];

fn include(directory: &Path) -> OsString {
    [OsStr::new("-I"), directory.as_ref()].join(OsStr::new(""))
}

/// A source file that the select file leaves out is spared even the cost of the hooks.
fn is_admitted(measurement: &Measurement, source: &OsStr) -> bool {
    let selection = measurement.selection().ok().flatten().unwrap_or_default();
    path::absolute(source).is_ok_and(|path| selection.admits_file(&path.to_string_lossy()))
}

/// kymo's arguments, to go before the user's and after them.
#[derive(Default)]
struct Additions {
    before: Vec<OsString>,
    after: Vec<OsString>,
}

impl Additions {
    /// Fails with a sentence for the user.
    fn new(payload: &Payload, measurement: &Measurement, compiler: &OsStr, line: &Line) -> Result<Self, String> {
        let mut libraries = Vec::from_iter(measurement.has_hooks().then(|| format!("lib/kymo/{FUNCTION_PROBE}")));
        libraries.extend(measurement.uses_opari().then(|| format!("lib/kymo/{OPARI_PROBE}")));
        // It only hides functions of the C library, which the program itself may not call.
        let mode = if libraries.is_empty() { "--as-needed" } else { "--no-as-needed" };
        libraries.extend((!libraries.is_empty()).then(|| PROCESS_PROBE.into()));
        libraries.extend((!measurement.is_on("baseline")).then(|| RECORDER.into()));
        let files = Vec::from_iter(libraries.iter().map(String::as_str).chain(HEADERS));
        let prefix = payload.provide(&files).map_err(|cause| format!("can't unpack kymo's files: {cause}"))?;

        let (mut before, mut after) = (Vec::new(), vec![include(&prefix.join("include"))]);
        // First, so that the user's own `-g0` or `-g3` wins. Lines and inlined frames need it.
        before.extend((!measurement.is_on("baseline")).then(|| "-g".into()));
        let mut sources = line.sources().peekable();
        if measurement.has_hooks()
            && (sources.peek().is_none() || sources.any(|(_, source)| is_admitted(measurement, source)))
        {
            before.push("-finstrument-functions".into());
        }
        let disabling = if measurement.is_on("source_inst") { &[][..] } else { &["-DKYMO_DISABLE"] };
        // Fortran that is not preprocessed has no use for it, and some compilers say so.
        if line.sources().any(|(_, source)| !line::is_fortran(source) || source.as_encoded_bytes().ends_with(b".F90")) {
            before.extend(disabling.iter().map(OsString::from));
        }
        let mut linked = Vec::new();
        if fortran::is_wanted(compiler, line) {
            match fortran::module(payload, &prefix, compiler, disabling) {
                Ok(directory) => {
                    after.push(include(&directory));
                    linked.push(directory.join(fortran::ARCHIVE).into_os_string());
                }
                Err(cause) => say(format_args!("`use kymo` won't work, as its module can't be compiled: {cause}")),
            }
        }
        if line.is_static() && !libraries.is_empty() {
            say("kymo can't be preloaded into a static program; to record its own calls, link libkymo.a");
        } else if !libraries.is_empty() {
            let search = [OsStr::new("-rpath"), prefix.join("lib").as_ref()].join(OsStr::new("="));
            let paths = libraries.iter().map(|library| prefix.join(library).into_os_string());
            linked.extend(
                ["--push-state".into(), mode.into()].into_iter().chain(paths).chain(["--pop-state".into(), search]),
            );
        }
        after.extend(linked.into_iter().filter(|_| line.links()).flat_map(|word| ["-Xlinker".into(), word]));
        Ok(Self { before, after })
    }

    fn command(&self, compiler: &OsStr, arguments: &[OsString]) -> Command {
        let mut command = Command::new(compiler);
        command.args(&self.before).args(arguments).args(&self.after);
        command
    }
}

/// Fails with the cause, and has then shown nothing.
fn compile_rewritten(
    measurement: &Measurement,
    line: &Line,
    command: impl Fn(&[OsString]) -> Command,
) -> Result<(), String> {
    let rewritten = opari::rewrite(measurement, line)?;
    let listing = rewritten.lists_dependencies.then(|| [&line.0[..], &["-fsyntax-only".into()]].concat());
    let mut last = None;
    for arguments in listing.iter().chain([&rewritten.arguments]) {
        let done = command(arguments).output().map_err(|cause| cause.to_string())?;
        if !done.status.success() {
            return Err("the compiler refuses the result".into());
        }
        last = Some(done);
    }
    last.inspect(|done| _ = (io::stdout().write_all(&done.stdout), io::stderr().write_all(&done.stderr)));
    Ok(())
}

/// Becomes the compiler, unless that fails or OPARI2 is used.
pub fn compile(payload: &Payload, request: &Request) -> ExitCode {
    let Some((compiler, arguments)) = request.command.split_first() else { return WRONG_USAGE.into() };
    let Ok((measurement, _)) = choose(request).map_err(say) else { return WRONG_USAGE.into() };
    let line = Line::new(arguments);
    let additions =
        if line.builds() { Additions::new(payload, &measurement, compiler, &line) } else { Ok(Additions::default()) };
    let Ok(additions) = additions.map_err(say) else { return ExitCode::FAILURE };
    if line.sources().next().is_some() {
        measurement.stand_in().into_iter().for_each(say);
    }
    if measurement.uses_opari() && !line.is_static() && opari::applies(&measurement, &line) {
        if !program::is_program(opari::PROGRAM) {
            say(format_args!("`openmp = opari` needs {} on the PATH; `ompt` needs no rebuild", opari::PROGRAM));
            return ExitCode::FAILURE;
        }
        let Err(cause) = compile_rewritten(&measurement, &line, |arguments| additions.command(compiler, arguments))
        else {
            return ExitCode::SUCCESS;
        };
        let sources = Vec::from_iter(line.sources().map(|(_, source)| source.to_string_lossy())).join(", ");
        say(format_args!("OPARI2 can't rewrite {sources} ({cause}), so its OpenMP constructs won't be recorded"));
    }
    cannot_run(compiler, &additions.command(compiler, arguments).exec())
}
