//! Carries out requests on one HDF5 file.

use std::collections::HashMap;

use hdf5_metno::{Dataset, File, FileBuilder};
use kymo_hdf5::protocol::{Reply, Request};

use crate::{Result, reading, writing};

#[derive(Default)]
pub struct Server {
    file: Option<File>,
    /// Those that rows are appended to.
    tables: HashMap<String, Dataset>,
}

/// HDF5 buries the system's words for a failed write in a line of its own details.
fn cause(failure: &str) -> String {
    let system = failure.split_once("error message = '").and_then(|(_, rest)| rest.split_once('\''));
    system.map_or(failure, |(words, _)| words).replace('\n', " ")
}

/// Many cluster file systems have no locks. Without a cache, each chunk is written as it comes.
fn options() -> FileBuilder {
    let mut options = File::with_options();
    options.with_fapl(|access| access.file_locking(false).chunk_cache(1, 0, 1.0));
    options
}

impl Server {
    pub fn serve(&mut self, request: &[u8], rows: &[u8]) -> std::result::Result<Reply, String> {
        self.try_serve(request, rows).map_err(|failure| cause(&failure.to_string()))
    }

    fn file(&self) -> Result<&File> {
        Ok(self.file.as_ref().ok_or("no file is open")?)
    }

    fn try_serve(&mut self, request: &[u8], rows: &[u8]) -> Result<Reply> {
        match rmp_serde::from_slice(request)? {
            // The format of 1.8 allows attributes of any size.
            Request::Create(path) => self.file = Some(options().with_fapl(|access| access.libver_v18()).create(path)?),
            Request::Open { path, is_writable: true } => self.file = Some(options().open_rw(path)?),
            Request::Open { path, is_writable: false } => self.file = Some(options().open(path)?),
            Request::SetAttribute { object, name, value } => {
                writing::set_attribute(&reading::object(self.file()?, &object)?, &name, value)?
            }
            Request::Append { table, columns, texts } => {
                let layout = writing::layout_of(&columns);
                if !self.tables.contains_key(&table) {
                    self.tables.insert(table.clone(), writing::start_table(self.file()?, &table, &layout, rows)?);
                }
                writing::append(&self.tables[&table], layout, rows, texts)?
            }
            Request::CreateGroup(group) => _ = self.file()?.create_group(&group)?,
            Request::CreateTable(table, columns) => writing::create_table(self.file()?, &table, &columns)?,
            Request::Unlink(object) => self.file()?.unlink(&object)?,
            Request::Members(group) => return reading::members(&self.file()?.group(&group)?).map(Reply::Members),
            Request::Attributes(object) => {
                return reading::attributes(&reading::object(self.file()?, &object)?).map(Reply::Attributes);
            }
            Request::Columns(table, names) => {
                return reading::columns(&self.file()?.dataset(&table)?, &names).map(Reply::Columns);
            }
            Request::Close => {
                self.file()?.flush()?;
                self.tables.clear();
                self.file.take().map_or(Ok(()), File::close)?;
            }
        }
        Ok(Reply::Done)
    }
}
