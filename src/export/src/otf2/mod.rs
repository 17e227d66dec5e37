//! An OTF2 archive, written by the format's own library. Its clock ticks in nanoseconds since the run began.

mod communicators;
mod definitions;
mod events;
#[allow(unsafe_code)]
mod library;
mod traffic;

use std::path::Path;

use kymo_trace::sort::join;
use kymo_trace::{At, Error, Result, Trace, has_extension};

use self::communicators::Communicators;
pub use self::library::find_library;
use self::library::{Archive, CHUNK_BYTES};
use self::traffic::Traffic;
use crate::draft::Drafts;

/// As Score-P numbers them. The lanes of overlapping regions follow their process's threads.
fn location(task: u32, number: u32) -> u64 {
    join([number, task])
}

/// `path` is the anchor file if it ends in `.otf2`, and else the directory for `traces.otf2`.
pub fn write(trace: &Trace, path: &Path) -> Result<()> {
    let advice = "load or install OTF2 3, which on Debian is libopen-trace-format2-10";
    find_library().map_err(|cause| Error::new(path, format_args!("{cause}; {advice}")))?;
    let (directory, name) = match (path.parent(), path.file_stem()) {
        (Some(parent), Some(stem)) if has_extension(path, "otf2") && !path.is_dir() => {
            (if parent == "" { Path::new(".") } else { parent }, Path::new(stem))
        }
        _ => (path, Path::new("traces")),
    };
    let mut drafts = Drafts::in_directory(trace, directory)?;
    drafts.add_directory(&directory.join(name))?;
    let workspace = drafts.add_workspace(directory)?;

    let mut communicators = Communicators::of(trace);
    let traffic = Traffic::of(trace, &mut communicators)?;
    let archive = Archive::create(&workspace, name, largest_definition(trace)).at(path)?;
    let written = events::write(trace, &archive, &traffic, path)?;
    archive.finish(|out| definitions::write(out, trace, &written, &communicators)).at(path)?;

    let parts = written.locations.keys().flat_map(|id| ["evt", "def"].map(|kind| name.join(format!("{id}.{kind}"))));
    for file in parts.chain(["def", "otf2"].map(|kind| name.with_added_extension(kind))) {
        drafts.adopt(&workspace.join(&file), &directory.join(file))?;
    }
    drafts.commit()
}

/// The library fills a chunk of this size for each location, so it should be no larger than need be.
fn largest_definition(trace: &Trace) -> u64 {
    let longest_name = trace.names.iter().map(|name| name.text.len() as u64).max().unwrap_or(0);
    (4 * longest_name + 10 * u64::from(trace.tasks()) + 4096).clamp(CHUNK_BYTES.0, CHUNK_BYTES.1)
}
