//! A writer for each output format. A file appears only once it is whole.

pub mod chrome;
pub mod classify;
pub mod compare;
pub mod cubex;
pub mod dasf;
pub mod database;
pub mod draft;
pub mod dump;
pub mod folded;
pub mod form;
pub mod histogram;
pub mod html;
pub mod info;
mod json;
mod labels;
pub mod openmp;
pub mod otf2;
mod output;
pub mod paraver;
pub mod perfetto;
pub mod pop;
pub mod report;
mod roles;
pub mod tables;
pub mod tau;
mod text;

use std::path::Path;

use kymo_trace::{Format, Result, Trace, has_extension};

/// In the format that it was read from, or in Paraver's if the name asks for that.
pub fn write_as_its_kind(trace: &Trace, output: &Path) -> Result<()> {
    match trace.format {
        _ if has_extension(output, "prv") => paraver::write(trace, output),
        Format::Dasf => dasf::write(trace, output),
        Format::Chrome => chrome::write(trace, output),
        _ => database::write(trace, output),
    }
}
