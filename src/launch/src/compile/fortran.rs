//! Lets Fortran `use kymo`. A compiled module suits only its own compiler, so each gets one in the user's cache.

use std::ffi::OsStr;
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::line::{self, Line};
use crate::payload::Payload;

pub const SOURCE: &str = "include/kymo.F90";
/// An archive, so that a program that compiles the module itself, or does not use it, gets none of this one.
pub const ARCHIVE: &str = "libkymo-fortran.a";
/// One of these is in the name of every Fortran compiler and of its MPI wrappers.
const COMPILERS: [&str; 8] = ["fort", "f77", "f90", "f95", "flang", "ftn", "ifx", "xlf"];

pub fn is_wanted(compiler: &OsStr, line: &Line) -> bool {
    let name = Path::new(compiler).file_name().unwrap_or_default().to_string_lossy();
    COMPILERS.iter().any(|part| name.contains(part)) || line.sources().any(|(_, source)| line::is_fortran(source))
}

fn output(command: &mut Command) -> Result<Vec<u8>, String> {
    let done = command
        .stdin(Stdio::null())
        .output()
        .map_err(|cause| format!("{}: {cause}", command.get_program().display()))?;
    let complaint = || String::from_utf8_lossy(&done.stderr).lines().last().unwrap_or("it failed").into();
    if done.status.success() { Ok(done.stdout) } else { Err(complaint()) }
}

/// The directory that has the module and the [`ARCHIVE`]. Fails with the cause.
pub fn module(payload: &Payload, prefix: &Path, compiler: &OsStr, flags: &[&str]) -> Result<PathBuf, String> {
    let version = output(Command::new(compiler).arg("--version"))?;
    let key = BuildHasherDefault::<DefaultHasher>::new().hash_one((version, flags));
    let cache = payload.cache().map_err(|cause| cause.to_string())?;
    let directory = cache.join(format!("fortran-{key:016x}"));
    if !directory.join(ARCHIVE).exists() {
        let draft = tempfile::tempdir_in(&cache).map_err(|cause| format!("{}: {cause}", cache.display()))?;
        let is_path = Path::new(compiler).components().count() > 1;
        let compiler = std::path::absolute(compiler).ok().filter(|_| is_path).unwrap_or(compiler.into());
        output(
            Command::new(compiler)
                .args(["-O2", "-fPIC", "-c"])
                .args(flags)
                .arg(prefix.join(SOURCE))
                .current_dir(&draft),
        )?;
        output(Command::new("ar").args(["rcs", ARCHIVE, "kymo.o"]).current_dir(&draft))?;
        // Of the jobs of a parallel build, the first wins.
        fs::rename(&draft, &directory)
            .or_else(|cause| directory.join(ARCHIVE).exists().then_some(()).ok_or(cause.to_string()))?;
    }
    Ok(directory)
}
