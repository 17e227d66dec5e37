//! A directory for each table, which readers take for one dataset. Tables of events have a file for each process.

mod part;

use std::fs::File;
use std::path::{Path, PathBuf};

use kymo_hdf5::protocol::Attribute;
use kymo_trace::paraver::Layout;
use kymo_trace::{At, Result, Trace};
use parquet::file::metadata::KeyValue;
use serde_json::json;

use self::part::Part;
use super::hdf5::attributes;
use super::packed::{Destination, Packer};
use super::rows;
use super::schema::TABLES;
use super::schema::Table::{self, *};
use crate::draft::Drafts;
use crate::output::{Blocks, Stage};

const SPLIT: [Table; 8] = [State, Event, Comm, Region, Instant, Counter, Argument, Sample];
/// Other tables refer to their rows by number. A dataset has no order to count in, so they get a column for it.
const NUMBERED: [Table; 7] = [Region, Instant, Counter, Texts, Names, Frames, SampledEvents];

fn is_among(tables: &[Table], table: usize) -> bool {
    tables.iter().any(|&listed| listed as usize == table)
}

pub fn write(trace: &Trace, directory: &Path) -> Result<()> {
    let mut drafts = Drafts::in_directory(trace, directory)?;
    TABLES.iter().try_for_each(|(name, _)| drafts.add_directory(&directory.join(name)))?;
    let layout = Layout::of(trace);
    let header = attributes(trace, &layout).map(|(key, value)| KeyValue::new(key.into(), as_text(value)));
    let stage = Stage::start(directory, move |blocks| encode(blocks, &header))?;
    let mut packer = Packer::new(Dataset { directory, stage, drafts, tasks: Default::default() });
    rows::fill(trace, &layout, &mut packer)?;
    let mut dataset = packer.finish()?;
    for table in 0..TABLES.len() {
        // Readers need a file to learn the columns from.
        if dataset.tasks[table].is_none() {
            dataset.append(table, 1, &mut Vec::new(), Vec::new())?;
        }
    }
    dataset.stage.finish()?;
    for (name, _) in TABLES {
        dataset.drafts.refuse_leftovers(&directory.join(name), |file| file.ends_with(".parquet"))?;
    }
    dataset.drafts.commit()
}

fn as_text(attribute: Attribute) -> String {
    match attribute {
        Attribute::Text(text) => text,
        Attribute::Integer(number) => number.to_string(),
        Attribute::Float(number) => number.to_string(),
        Attribute::Flag(truth) => truth.to_string(),
        Attribute::Numbers { shape, values } => match shape[..] {
            [_, columns] => json!(values.chunks(columns).collect::<Vec<_>>()).to_string(),
            _ => json!(values).to_string(),
        },
    }
}

/// What a block of rows comes with.
struct Label {
    table: usize,
    /// The file that takes the table's rows from here on.
    next_file: Option<(File, PathBuf)>,
    texts: Vec<String>,
}

struct Dataset<'a> {
    directory: &'a Path,
    stage: Stage<Label>,
    drafts: Drafts<'a>,
    /// By table, the task that its last rows came with.
    tasks: [Option<u32>; TABLES.len()],
}

impl Destination for Dataset<'_> {
    const SPLITS: bool = true;

    fn append(&mut self, table: usize, task: u32, rows: &mut Vec<u8>, texts: Vec<String>) -> Result<()> {
        let name = match (is_among(&SPLIT, table), self.tasks[table].replace(task)) {
            (true, last) if last != Some(task) => Some(format!("task-{task:07}.parquet")),
            (false, None) => Some("all.parquet".into()),
            _ => None,
        };
        let path = name.map(|name| self.directory.join(TABLES[table].0).join(name));
        let next_file = path.map(|path| self.drafts.add(&path).map(|(file, _)| (file, path))).transpose()?;
        self.stage.send(Label { table, next_file, texts }, rows)
    }
}

/// `header` goes into the file of `thread`.
fn encode(blocks: Blocks<Label>, header: &[KeyValue]) -> Result<()> {
    let mut parts: [Option<(Part, PathBuf)>; TABLES.len()] = Default::default();
    let close = |(part, path): (Part, PathBuf)| part.close().map_err(part::cause).at(path);
    blocks.for_each(|Label { table, next_file, texts }, rows| {
        if let Some((file, path)) = next_file {
            let first_row = parts[table].take().map(close).transpose()?.unwrap_or(0);
            let header = (table == Thread as usize).then(|| header.to_vec());
            let part = Part::new(file, table, is_among(&NUMBERED, table), first_row, header);
            parts[table] = Some((part.map_err(part::cause).at(&path)?, path));
        }
        let (part, path) = parts[table].as_mut().expect("a table's first rows come with a file");
        part.append(rows, texts).map_err(part::cause).at(path)
    })?;
    parts.into_iter().flatten().try_for_each(|part| close(part).map(drop))
}
