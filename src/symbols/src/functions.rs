//! Turns a linker's name for a function into the one that its author wrote.

use std::path::Path;

use cpp_demangle::DemangleOptions;

/// Whether a compiler made the function, and left no hint of the one that it was cut out of, as older Clang does.
pub fn is_anonymous(function: &str) -> bool {
    function.starts_with('.')
}

/// Parameters are left out: a line tells overloads apart. `file` tells Fortran, whose names bear no mark of their own.
pub fn as_in_source(linked: &str, file: &str) -> String {
    if let Ok(rust) = rustc_demangle::try_demangle(linked) {
        return format!("{rust:#}");
    }
    // Copies and outlined parts get a suffix: `solve.constprop.0`, `solve._omp_fn.1`.
    let Some(whole) = linked.split('.').next().filter(|whole| !whole.is_empty()) else { return linked.into() };
    cpp(whole).or_else(|| fortran(whole, file)).unwrap_or_else(|| whole.into())
}

fn cpp(linked: &str) -> Option<String> {
    // A C function called `f` or `i` would be read as the name of a type.
    let symbol = cpp_demangle::Symbol::new(linked).ok().filter(|_| linked.starts_with("_Z"))?;
    symbol.demangle_with_options(&DemangleOptions::new().no_params().no_return_type()).ok()
}

fn fortran(linked: &str, file: &str) -> Option<String> {
    if let Some((module, procedure)) = linked.strip_prefix("__").and_then(|rest| rest.split_once("_MOD_")) {
        return Some(format!("{module}::{procedure}"));
    }
    is_fortran(file).then(|| linked.trim_end_matches('_').into())
}

pub fn is_fortran(file: &str) -> bool {
    let extension = Path::new(file).extension().unwrap_or_default();
    ["f", "for", "ftn", "fpp", "f77", "f90", "f95", "f03", "f08"]
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known))
}
