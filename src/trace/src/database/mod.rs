//! The reader of kymo's own databases.
//!
//! Opening has three steps: a [`survey`] of the headers, from which [`runs`] are told apart; an [`index`] of each
//! database of the chosen run; and putting those together ([`assemble`]). Events are [`decode`]d on demand.

mod assemble;
mod clock;
mod decode;
mod definitions;
mod index;
mod runs;
mod source;
mod survey;

use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use self::definitions::Definitions;
use self::index::Index;
use crate::scratch::Scratch;
use crate::{Error, Progress, Result, Trace};

/// Opens a trace directory or one database. Of several runs it takes the one named, or else the newest.
pub fn open(path: &Path, run: Option<&str>, progress: Arc<dyn Progress>) -> Result<Trace> {
    let scratch = Arc::new(Scratch::default());
    let (databases, refused) = survey::survey(path, &scratch)?;
    let mut runs = runs::split(databases);
    let chosen =
        run.map_or(Some(runs.len() - 1), |id| runs.iter().position(|run| run.run.id == id)).ok_or_else(|| {
            let ids: Vec<&str> = runs.iter().map(|run| run.run.id.as_str()).collect();
            Error::new(path, format_args!("it has no run {:?}, only {}", run.unwrap_or_default(), ids.join(", ")))
        })?;
    let runs::Group { run, databases } = runs.remove(chosen);
    let (unreadable, skipped): (Vec<_>, Vec<_>) =
        refused.into_iter().partition(|refusal| databases.iter().any(|database| refusal.is_of(&database.header.run)));
    if let Some(newer) = unreadable.iter().find(|refusal| refusal.is_newer) {
        return Err(newer.error.clone());
    }

    progress.begin("checking", databases.iter().map(|database| database.length).sum());
    let definitions = Definitions::default();
    let index = |database| Index::of(database, &definitions, &scratch, &*progress);
    let indices = databases.into_par_iter().map(index).collect::<Result<_>>()?;
    let sentences = |refusals: Vec<survey::Refusal>| refusals.iter().map(|refusal| refusal.error.to_string()).collect();
    Ok(Trace {
        other_runs: runs.into_iter().map(|group| group.run).collect(),
        is_excerpt: !path.is_dir(),
        unreadable: sentences(unreadable),
        skipped: sentences(skipped),
        ..assemble::assemble(run, indices, definitions, scratch, progress)
    })
}
