//! Has OPARI2 rewrite the OpenMP directives of a command line's sources.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};

use kymo_measurement::Measurement;
use tempfile::TempDir;

use super::line::{self, Line};
use super::{include, is_admitted};
use crate::program;

pub const PROGRAM: &str = "opari2";
/// In the working directory.
const KEPT: &str = "kymo-inst";
/// Flags that have the compiler list a source's dependencies as it compiles, and those of them that take a value.
const LISTING: [&str; 3] = ["-MD", "-MMD", "-MP"];
const LISTING_WITH_VALUE: [&str; 3] = ["-MF", "-MT", "-MQ"];

pub struct Rewritten {
    pub arguments: Vec<OsString>,
    /// Whether the line asks for dependencies, which only a run on the real sources can give.
    pub lists_dependencies: bool,
    _files: TempDir,
}

/// Whether the line has anything to rewrite.
pub fn applies(measurement: &Measurement, line: &Line) -> bool {
    let only_reads = line.has_any(&["-E", "-M", "-MM", "-fsyntax-only"]);
    line.has_openmp() && !only_reads && line.sources().any(|(_, source)| is_admitted(measurement, source))
}

fn is_fresh(kept: &Path, source: &Path) -> bool {
    let changed = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    changed(kept).zip(changed(source)).is_some_and(|(kept, source)| kept >= source)
}

fn rewrite_one(source: &Path, target: &Path) -> Result<(), String> {
    let failure = |cause| format!("{}: {cause}", target.display());
    target.parent().map_or(Ok(()), fs::create_dir_all).map_err(failure)?;
    // `#pragma pomp` is for other tools' timers.
    let done = Command::new(PROGRAM)
        .args(["--disable=pomp", "--omp-task-untied=no-warn"])
        .args([source, target])
        .stdin(Stdio::null())
        .output();
    let done = done.map_err(|cause| format!("can't run {PROGRAM}: {cause}"))?;
    if !done.status.success() {
        let _ = fs::remove_file(target);
        return Err(String::from_utf8_lossy(&done.stderr).lines().next().unwrap_or("it failed").into());
    }
    // Fortran is mostly not preprocessed, and then only this form of the directive is understood.
    if line::is_fortran(source.as_ref()) {
        let text = fs::read(target).map_err(failure)?;
        let lines = text.split_inclusive(|&byte| byte == b'\n');
        let marked = lines.flat_map(|line| line.strip_prefix(b"#line").map_or([b"", line], |rest| [b"#", rest]));
        fs::write(target, Vec::from_iter(marked).concat()).map_err(failure)?;
    }
    Ok(())
}

/// The line with rewritten sources in place of its own. Fails with the cause.
pub fn rewrite(measurement: &Measurement, line: &Line) -> Result<Rewritten, String> {
    let files = TempDir::with_prefix("kymo-inst-").map_err(|cause| cause.to_string())?;
    let reuses = measurement.is_on("reuse_inst_files");
    let parent = if reuses || measurement.is_on("keep_inst_files") { Path::new(KEPT) } else { files.path() };
    let (mut words, mut arguments) = (line.0.clone(), Vec::new());
    for (place, source) in line.sources().filter(|(_, source)| is_admitted(measurement, source)) {
        let source = path::absolute(source).map_err(|cause| cause.to_string())?;
        let (Some(home), Some(name)) = (source.parent(), source.file_name()) else { continue };
        // It keeps its name, since its object file is named after it.
        let directory = format!("{:08x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(home) as u32);
        let target = parent.join(directory).join(name);
        if !(reuses && is_fresh(&target, &source)) {
            rewrite_one(&source, &target)?;
        }
        // What it includes from its own directory comes before all else, as it did.
        match line::is_fortran(name) {
            true => arguments.push(include(home)),
            false => arguments.extend(["-iquote".into(), home.into()]),
        }
        words[place] = target.into();
    }
    let mut words = words.into_iter();
    while let Some(word) = words.next() {
        match word.to_str() {
            Some(flag) if LISTING_WITH_VALUE.contains(&flag) => _ = words.next(),
            Some(flag) if LISTING.iter().chain(&LISTING_WITH_VALUE).any(|start| flag.starts_with(start)) => {}
            _ => arguments.push(word),
        }
    }
    let headers = program::locate(OsStr::new(PROGRAM)).and_then(|tool| Some(tool.parent()?.with_file_name("include")));
    arguments.extend(
        headers
            .filter(|_| line.sources().any(|(_, source)| !line::is_fortran(source)))
            .into_iter()
            .flat_map(|headers: PathBuf| ["-idirafter".into(), headers.into()]),
    );
    Ok(Rewritten { arguments, lists_dependencies: line.has_any(&LISTING), _files: files })
}
