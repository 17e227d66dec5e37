//! Folds what dead processes left in their rings into their databases.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use kymo_format::fold::{Coverage, Leftovers};
use kymo_format::owner::Liveness;
use kymo_format::record::{Folded, Record};
use kymo_format::scan::{Item, Scanner};

use crate::database::{self, Database};
use crate::{About, Error, Result, remove_if_there, say, signals};

/// Says on stderr what was done and what was left alone. One database's trouble does not keep it from the others.
pub fn recover(trace: &Path) -> Result<()> {
    signals::survive_file_size_limit();
    let (mut found, mut folded, mut failed) = (0, 0, 0);
    for path in database::all_of(trace)? {
        match Database::open(&path).and_then(|database| database.as_ref().map(recover_one).transpose()) {
            Ok(None) => continue,
            Ok(Some(done)) => folded += usize::from(done),
            Err(error) => {
                say(error);
                failed += 1;
            }
        }
        found += 1;
    }
    match (found, failed) {
        (0, _) => return Err(database::not_a_trace(trace)),
        (_, 0) => say(format_args!("{}: folded rings into {folded} of {found} databases", trace.display())),
        _ => return Err(Error::new(trace, format!("{failed} of {found} databases could not be recovered"))),
    }
    Ok(())
}

/// Returns whether there was something to fold.
fn recover_one(database: &Database) -> Result<bool> {
    let has_leftovers = database.has_leftovers();
    let reason = match database.header.owner.liveness() {
        Liveness::Dead if has_leftovers => return fold(database, None).map(|()| true),
        Liveness::Live if has_leftovers => "is still running",
        Liveness::Unknown if has_leftovers || !database.has_ended()? => "can't be seen from here and may still run",
        _ => return Ok(false),
    };
    say(format_args!("{}: left alone, as {} {reason}", database.path.display(), database.owner()));
    Ok(false)
}

/// The process must be dead. Its rings go only once all that they hold is durable in the database.
///
/// `died_ns` is when it died, on the monotonic clock, if that was seen.
pub fn fold(database: &Database, died_ns: Option<u64>) -> Result<()> {
    let path = &database.path;
    let file = File::options().read(true).write(true).open(path).about(path)?;
    // Where the file system has no locks, two that fold at once write the same bytes to the same place.
    let _ = file.lock();
    let mut leftovers = Leftovers::of(path, &database.header);
    append_missing(&file, &mut leftovers, died_ns).about(path)?;
    if !leftovers.faults.is_empty() {
        return Err(Error::new(path, leftovers.faults.join("; ")));
    }
    leftovers.files.iter().try_for_each(|leftover| remove_if_there(leftover))
}

fn append_missing(file: &File, leftovers: &mut Leftovers, died_ns: Option<u64>) -> io::Result<()> {
    let mut end = file.metadata()?.len();
    let mut scanner = Scanner::new(file, end);
    let mut coverage = Coverage::default();
    let (mut last_clock, mut is_marked) = (None, false);
    while let Some(item) = scanner.next_item()? {
        match item {
            Item::Frame { content, .. } => {
                let record = Record::decode(content).ok().flatten();
                record.iter().for_each(|record| coverage.add(record));
                is_marked |= matches!(record, Some(Record::Folded(_)));
                last_clock = record.filter(|record| matches!(record, Record::Clock(_))).map(|clock| clock.to_bytes());
            }
            Item::Cut { offset } => {
                end = offset;
                file.set_len(end)?;
            }
            // It stays, so that readers go on reporting it.
            Item::Damage { .. } => last_clock = None,
        }
    }
    let mut missing = leftovers.missing_records(&coverage);
    if leftovers.has_rings && leftovers.faults.is_empty() && !is_marked {
        Record::Folded(Folded { died_ns }).encode(&mut missing);
    }
    // A chunk comes with a clock reading, which an earlier attempt may have written just before it was cut off.
    let missing = last_clock.and_then(|clock| missing.strip_prefix(&clock[..])).unwrap_or(&missing);
    file.write_all_at(missing, end)?;
    file.sync_data()
}
