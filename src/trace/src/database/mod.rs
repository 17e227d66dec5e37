//! The reader of kymo's own databases.
//!
//! Opening has three steps: a [`survey`] of the headers, from which [`runs`] are told apart; an [`index`] of each
//! database of the chosen run; and putting those together ([`assemble`]), which for several [`nodes`] takes a pass to
//! [`align`] their clocks. Events are [`decode`]d on demand, and so are [`samples`].

mod align;
mod assemble;
mod clock;
mod decode;
mod definitions;
mod digest;
mod gather;
mod index;
mod member;
mod nodes;
mod runs;
mod samples;
mod source;
mod stacks;
mod survey;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use self::definitions::Definitions;
use self::digest::Digest;
use self::index::Index;
pub(crate) use self::samples::Runs;
use self::survey::Database;
use crate::crew::Crew;
use crate::scratch::Scratch;
use crate::{Error, Format, Progress, Result, Trace};

/// Every member of a crew holds so many in memory.
const DIGESTS_AT_ONCE: usize = 256;

/// Opens the databases of the trace at `path`. Of several runs it takes the one named, or else the newest.
pub fn open(
    path: &Path,
    files: Vec<PathBuf>,
    run: Option<&str>,
    progress: Arc<dyn Progress>,
    crew: Crew,
) -> Result<Trace> {
    let scratch = Arc::new(Scratch::default());
    let (databases, refused) = survey::survey(path, files, &scratch, &crew)?;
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
    let mut indices = Vec::with_capacity(databases.len());
    for round in databases.chunks(if crew.size() > 1 { DIGESTS_AT_ONCE } else { usize::MAX }) {
        let digests =
            crew.prepare(round, |database| Some((database.header.clone(), Digest::of(database, &scratch)?)))?;
        let index = |(database, digest): (&Database, _)| match digest {
            // A member that can't see some database has prepared another in its place.
            Some((header, digest)) if header == database.header => {
                Index::of_digest(database.clone(), digest, &definitions, &*progress)
            }
            _ => Index::of(database.clone(), &definitions, &scratch, &*progress),
        };
        indices.extend(round.par_iter().zip(digests).map(index).collect::<Result<Vec<_>>>()?);
    }
    drop(databases);
    let mut trace = Trace {
        run,
        other_runs: runs.into_iter().map(|group| group.run).collect(),
        is_excerpt: !path.is_dir(),
        unreadable: unreadable.iter().map(|refusal| refusal.error.to_string()).collect(),
        remarks: skipped.iter().map(|refusal| format!("left out {}", refusal.error)).collect(),
        crew,
        ..Trace::empty(Format::Kymo, scratch, progress)
    };
    assemble::assemble(&mut trace, indices, definitions).map(|()| trace)
}
