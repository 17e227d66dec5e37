//! Stores in a database the names of the places in the code that it refers to, so that it can be read anywhere.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use kymo_format::owner::Liveness;
use kymo_format::record::Record;
use kymo_format::site::{Survey, Symbol};
use kymo_symbols::Resolved;

use crate::database::Database;

/// For databases whose processes may have ended. One that is still being written is left alone.
///
/// Whatever is not stored, readers look up themselves, and they say what keeps them from it.
pub fn store(databases: &[PathBuf]) {
    let wanting: Vec<_> = databases.iter().filter_map(|path| Some((path, survey_if_wanting(path)?))).collect();
    let resolved = kymo_symbols::resolve(wanting.iter().flat_map(|(_, survey)| &survey.unnamed));
    for (path, survey) in wanting {
        let _ = append(path, &survey, &resolved);
    }
}

fn survey_if_wanting(path: &Path) -> Option<Survey> {
    let survey = Survey::of(&File::open(path).ok()?).ok();
    let survey = survey.filter(|survey| survey.has_ended && !survey.unnamed.is_empty())?;
    (Database::open(path).ok()??.header.owner.liveness() != Liveness::Live).then_some(survey)
}

fn append(path: &Path, survey: &Survey, resolved: &Resolved) -> io::Result<()> {
    let mut records = Vec::new();
    // An empty one says that the module was read and has no name there, as in a stripped library.
    for site in survey.unnamed.iter().filter(|site| !resolved.failures.contains_key(&site.module)) {
        let symbol = resolved.symbols.get(site).cloned();
        Record::Symbol(symbol.unwrap_or_else(|| Symbol { site: site.clone(), ..Symbol::default() }))
            .encode(&mut records);
    }
    let mut file = File::options().append(true).open(path)?;
    // An inner `kymo run`, or `kymo recover`, may be at work on the same file.
    let _ = file.lock();
    if file.metadata()?.len() != survey.length {
        return Ok(());
    }
    // On a full disk half a record would make a whole database look cut.
    file.write_all(&records).or_else(|_| file.set_len(survey.length))
}
