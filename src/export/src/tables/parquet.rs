//! A directory for each table, which readers take for one dataset. Tables of events have a file for each process.

mod part;

use std::fs::File;
use std::path::{Path, PathBuf};

use kymo_hdf5::protocol::Attribute;
use kymo_trace::crew::Crew;
use kymo_trace::paraver::Layout;
use kymo_trace::{At, Result, Trace};
use parquet::file::metadata::KeyValue;
use serde_json::json;

use self::part::Part;
use super::events::{self, Counts};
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
    let (crew, layout, mut workspace) = (&trace.crew, Layout::of(trace), None);
    if !crew.is_helper() {
        TABLES.iter().try_for_each(|(name, _)| drafts.add_directory(&directory.join(name)))?;
        workspace = (crew.size() > 1).then(|| drafts.add_workspace(directory)).transpose()?;
    }
    let workspace =
        directory.join(crew.agree(workspace.and_then(|path| Some(path.file_name()?.to_owned())))?.unwrap_or_default());
    let first_rows = events::rows_before_share(trace, &layout)?;
    let header = attributes(trace, &layout).map(|(key, value)| KeyValue::new(key.into(), as_text(value)));
    let stage = Stage::start(directory, move |blocks| encode(blocks, &header, first_rows))?;
    let made = crew.is_helper().then(Vec::new);
    let mut packer = Packer::new(Dataset { directory, workspace, made, stage, drafts, tasks: Default::default() });
    rows::fill(trace, &layout, &mut packer)?;
    if crew.is_helper() {
        return Ok(());
    }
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
    /// Where helpers put their files, and for a helper the table and the task of each.
    workspace: PathBuf,
    made: Option<Vec<(usize, u32)>>,
    stage: Stage<Label>,
    drafts: Drafts<'a>,
    /// By table, the task that its last rows came with.
    tasks: [Option<u32>; TABLES.len()],
}

impl Dataset<'_> {
    /// Its place in the dataset, and in the workspace.
    fn paths(&self, table: usize, task: u32) -> (PathBuf, PathBuf) {
        let name = if is_among(&SPLIT, table) { format!("task-{task:07}.parquet") } else { "all.parquet".into() };
        (self.directory.join(TABLES[table].0).join(name), self.workspace.join(format!("{table}-{task}")))
    }

    fn start_file(&mut self, table: usize, task: u32) -> Result<(File, PathBuf)> {
        let (path, in_workspace) = self.paths(table, task);
        let Some(made) = &mut self.made else { return Ok((self.drafts.add(&path)?.0, path)) };
        made.push((table, task));
        Ok((File::create_new(in_workspace).at(&path)?, path))
    }
}

impl Destination for Dataset<'_> {
    const SPLITS: bool = true;

    fn append(&mut self, table: usize, task: u32, rows: &mut Vec<u8>, texts: Vec<String>) -> Result<()> {
        let is_new = self.tasks[table].replace(task).is_none_or(|last| last != task && is_among(&SPLIT, table));
        let next_file = is_new.then(|| self.start_file(table, task)).transpose()?;
        self.stage.send(Label { table, next_file, texts }, rows)
    }

    fn join_crew(&mut self, crew: &Crew) -> Result<()> {
        if let Some(made) = &self.made {
            self.stage.finish()?;
            crew.send(made);
        }
        for helper in crew.helpers() {
            for (table, task) in helper.receive::<Vec<(usize, u32)>>()? {
                let (path, in_workspace) = self.paths(table, task);
                self.drafts.adopt(&in_workspace, &path)?;
                self.tasks[table] = Some(task);
            }
        }
        Ok(())
    }
}

/// `header` goes into the file of `thread`.
fn encode(blocks: Blocks<Label>, header: &[KeyValue], first_rows: Counts) -> Result<()> {
    let mut parts: [Option<(Part, PathBuf)>; TABLES.len()] = Default::default();
    let close = |(part, path): (Part, PathBuf)| part.close().map_err(part::cause).at(path);
    blocks.for_each(|Label { table, next_file, texts }, rows| {
        if let Some((file, path)) = next_file {
            let first_row = parts[table].take().map(close).transpose()?.unwrap_or(first_rows[table] as i64);
            let header = (table == Thread as usize).then(|| header.to_vec());
            let part = Part::new(file, table, is_among(&NUMBERED, table), first_row, header);
            parts[table] = Some((part.map_err(part::cause).at(&path)?, path));
        }
        let (part, path) = parts[table].as_mut().expect("a table's first rows come with a file");
        part.append(rows, texts).map_err(part::cause).at(path)
    })?;
    parts.into_iter().flatten().try_for_each(|part| close(part).map(drop))
}
