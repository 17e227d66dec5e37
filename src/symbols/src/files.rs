//! Finds the file that holds the symbols of one build of a module.

use std::env;
use std::path::{Path, PathBuf};

use blazesym::helper::read_elf_build_id;

/// Directories, divided by colons, with copies of modules or their separate debugging information.
pub const DEBUG_PATH_VARIABLE: &str = "KYMO_DEBUG_PATH";
const SYSTEM_DIRECTORY: &str = "/usr/lib/debug";

pub fn debug_directories() -> Vec<PathBuf> {
    let given = env::var_os(DEBUG_PATH_VARIABLE).unwrap_or_default();
    env::split_paths(&given).filter(|path| !path.as_os_str().is_empty()).chain([SYSTEM_DIRECTORY.into()]).collect()
}

/// Fails with the cause. The module itself comes last, as it may have been stripped.
pub fn find(module: &Path, build_id: &str, directories: &[PathBuf]) -> Result<PathBuf, String> {
    let by_id = build_id.split_at_checked(2).map(|(first, rest)| format!(".build-id/{first}/{rest}.debug"));
    let by_name = module.file_name().map(Path::new);
    let names =
        [by_id.map(PathBuf::from), by_name.map(|name| name.with_added_extension("debug")), by_name.map(Into::into)];
    let elsewhere = directories.iter().flat_map(|directory| names.iter().flatten().map(|name| directory.join(name)));
    let is_that_build = |file: &PathBuf| build_id_of(file).is_some_and(|id| id == build_id);
    elsewhere.chain([module.into()]).find(is_that_build).ok_or_else(|| {
        let cause = match build_id_of(module) {
            Some(_) => "it has been rebuilt since the run",
            None if module.exists() => "it can't be read",
            None => "it is not on this machine",
        };
        format!("{cause}; name a directory with the build that ran in {DEBUG_PATH_VARIABLE}")
    })
}

/// Empty for a module that has none.
fn build_id_of(file: &Path) -> Option<String> {
    // The path comes from a trace, and opening a pipe would wait for ever.
    let id = read_elf_build_id(file.is_file().then_some(file)?).ok()?;
    Some(id.unwrap_or_default().iter().map(|byte| format!("{byte:02x}")).collect())
}
