//! Whether the measurement wants an instrumented function, which takes its name while the program runs.

use kymo_format::category::FUNCTION;
use kymo_format::site::Site;
use kymo_measurement::Selection;
use rustc_hash::FxHashMap;

use crate::boundary::guest::Guest;
use crate::session::{Session, lock};

/// A function of a module, as the probe lists it.
pub struct Listed<'a> {
    pub address: u64,
    pub function: &'a str,
    pub file: &'a str,
    pub is_fortran: bool,
}

#[derive(Default)]
pub struct Choices {
    selection: Option<Selection>,
    /// By path and build id, and then by address.
    modules: FxHashMap<(String, String), FxHashMap<u64, Known>>,
}

/// Name, file, and whether it is Fortran.
type Known = (Box<str>, Box<str>, bool);

/// `list` gives the functions of the site's module. That is the probe's work, so that the recorder reads no DWARF.
pub fn is_wanted(_: &Guest, session: &Session, site: &Site, list: impl FnOnce(&mut dyn FnMut(Listed<'_>))) -> bool {
    let (settings, exclusions) = (&session.chosen.settings, &session.chosen.exclusions);
    if settings.select_file.is_none() && settings.exclude.is_empty() {
        return !exclusions.judge(FUNCTION, b"");
    }
    let Choices { selection, modules } = &mut *lock(&session.inside.choices);
    // It was read without fault when the measurement was checked.
    let read = || settings.select_file.as_deref().and_then(|path| Selection::read(path).ok()).unwrap_or_default();
    let functions = modules.entry((site.module.clone(), site.build_id.clone())).or_insert_with(|| {
        let mut functions = FxHashMap::default();
        list(&mut |one| _ = functions.insert(one.address, (one.function.into(), one.file.into(), one.is_fortran)));
        functions
    });
    let (function, file, is_fortran) = functions.get(&site.address).cloned().unwrap_or_default();
    !exclusions.judge(FUNCTION, function.as_bytes())
        && selection.get_or_insert_with(read).admits(&function, &file, is_fortran)
}
