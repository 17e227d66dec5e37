//! A Paraver trace: the records in a `.prv`, their labels in a `.pcf`, and the names of the objects in a `.row`.

mod labels;
mod records;

use std::io::Write;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use kymo_trace::paraver::Records;
use kymo_trace::{At, Result, Trace, has_extension, original_path};

use crate::draft::Drafts;
use crate::output::Output;

/// The `.prv` that is written for `out`: itself if it ends in `.prv` or `.prv.gz`, else with `.prv` added.
pub fn records_path(out: &Path) -> PathBuf {
    if has_extension(out, "prv") { out.into() } else { out.with_added_extension("prv") }
}

pub fn write(trace: &Trace, out: &Path) -> Result<()> {
    let make = || trace.records_by(&trace.crew);
    if trace.crew.is_helper() { make().map(drop) } else { write_made(trace, out, make) }
}

/// Writes records that were made from `trace`, whose files are never overwritten.
pub fn write_records(trace: &Trace, records: &Records, out: &Path) -> Result<()> {
    write_made(trace, out, || Ok(records))
}

/// The files are started first, so that a bad path is refused before the long work.
fn write_made<R: Deref<Target = Records>>(trace: &Trace, out: &Path, make: impl FnOnce() -> Result<R>) -> Result<()> {
    let path = records_path(out);
    let mut drafts = Drafts::new(trace);
    let mut output = Output::to_file(drafts.add(&path)?.0, &path)?;
    let records = make()?;
    for (extension, text) in [("pcf", labels::pcf(&records.labels)), ("row", labels::row(&records))] {
        let beside = original_path(&path).with_extension(extension);
        // `X.prv` and `X.prv.gz` share theirs.
        if !(trace.files.contains(&beside) && trace.paraver().is_some_and(|own| std::ptr::eq(&**own, &*records))) {
            drafts.add(&beside)?.0.write_all(text.as_bytes()).at(&beside)?;
        }
    }
    write!(output.block, "{}", records.header).at(&path)?;
    records::write(&records, &mut output)?;
    output.finish()?;
    drafts.commit()
}
