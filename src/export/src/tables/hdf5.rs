//! An HDF5 file with a compound dataset for each table.

use std::path::Path;

use kymo_hdf5::Plugin;
use kymo_hdf5::protocol::{Attribute, Request};
use kymo_trace::paraver::{Header, Layout};
use kymo_trace::{At, Result, Trace};

use super::rows;
use super::schema::{Cell, Store, TABLES, Table};
use crate::draft::Drafts;
use crate::output::{BLOCK_BYTES, Stage};

pub fn write(trace: &Trace, path: &Path, plugin: Plugin) -> Result<()> {
    let mut drafts = Drafts::new(trace);
    let (_, temporary) = drafts.add(path)?;
    let owned = path.to_owned();
    let stage = Stage::start(path, move |blocks| {
        blocks.for_each(|request, rows| plugin.ask(&request, rows).map(drop).at(&owned))
    })?;
    let mut file = File { stage, tables: Default::default() };
    let layout = Layout::of(trace);
    file.ask(Request::Create(temporary.into()))?;
    for (name, value) in attributes(trace, &layout) {
        file.ask(Request::SetAttribute { object: "/".into(), name: name.into(), value })?;
    }
    rows::fill(trace, &layout, &mut file)?;
    (0..TABLES.len()).try_for_each(|table| file.append(table))?;
    file.ask(Request::Close)?;
    file.stage.finish()?;
    drafts.commit()
}

fn attributes(trace: &Trace, layout: &Layout) -> [(&'static str, Attribute); 8] {
    let scalar = |number: u64| Attribute::Integer(number as i64);
    let Header { captured, nodes: cpus, applications, .. } = Header::of(trace, layout);
    let (nodes, tasks) = (cpus.len(), applications.iter().flatten().count());
    let cpus = cpus.into_iter().map(i64::from).collect();
    let threads = applications.iter().flatten().flat_map(|task| [task.threads.into(), task.node.into()]).collect();
    [
        ("captured", Attribute::Text(captured)),
        ("ns_elapsed", scalar(trace.duration)),
        ("origin_ns", scalar(trace.origin as u64)),
        ("nodes", scalar(nodes as u64)),
        ("procs_per_node", Attribute::Numbers { shape: vec![nodes], values: cpus }),
        ("num_appl", scalar(applications.len() as u64)),
        ("commsize", scalar(tasks as u64)),
        ("rank_threads", Attribute::Numbers { shape: vec![tasks, 2], values: threads }),
    ]
}

/// Rows that are not yet written.
#[derive(Default)]
struct Pending {
    rows: Vec<u8>,
    texts: Vec<String>,
    text_bytes: usize,
}

impl Pending {
    /// Gives how many bytes the cell takes.
    #[inline(always)]
    fn put(&mut self, out: &mut [u8], cell: Cell<'_>) -> usize {
        match cell {
            Cell::Int32(number) => put(out, number.to_ne_bytes()),
            Cell::Int64(number) => put(out, number.to_ne_bytes()),
            Cell::Float(number) => put(out, number.to_ne_bytes()),
            Cell::Letter(letter) => put(out, [letter as u8]),
            Cell::Word(word) => put::<8>(out, std::array::from_fn(|at| *word.as_bytes().get(at).unwrap_or(&0))),
            Cell::Text(text) => {
                // HDF5's strings end at a NUL.
                self.texts.push(text.replace('\0', "\\x00"));
                self.text_bytes += text.len();
                put(out, 0usize.to_ne_bytes())
            }
        }
    }
}

#[inline(always)]
fn put<const BYTES: usize>(out: &mut [u8], bytes: [u8; BYTES]) -> usize {
    out[..BYTES].copy_from_slice(&bytes);
    BYTES
}

struct File {
    stage: Stage<Request>,
    tables: [Pending; TABLES.len()],
}

impl File {
    fn ask(&mut self, request: Request) -> Result<()> {
        self.stage.send(request, &mut Vec::new())
    }

    #[cold]
    fn append(&mut self, table: usize) -> Result<()> {
        let ((name, columns), pending) = (TABLES[table], &mut self.tables[table]);
        let columns = columns.iter().map(|&(column, kind)| (column.into(), kind)).collect();
        let request = Request::Append { table: name.into(), columns, texts: std::mem::take(&mut pending.texts) };
        pending.text_bytes = 0;
        self.stage.send(request, &mut pending.rows)
    }
}

impl Store for File {
    #[inline(always)]
    fn row<const N: usize>(&mut self, table: Table, cells: [Cell<'_>; N]) -> Result<()> {
        let pending = &mut self.tables[table as usize];
        let (mut row, mut used) = ([[0; 8]; N], 0);
        let row = row.as_flattened_mut();
        // Written out, since the compiler does not unroll a loop. Then each cell is one store at a known place.
        macro_rules! put_cells {
            ($($column:literal)*) => {$(
                if let Some(&cell) = cells.get($column) {
                    used += pending.put(&mut row[used..], cell);
                }
            )*};
        }
        const { assert!(N <= 13) };
        put_cells!(0 1 2 3 4 5 6 7 8 9 10 11 12);
        pending.rows.extend_from_slice(&row[..used]);
        if pending.rows.len() + pending.text_bytes < BLOCK_BYTES { Ok(()) } else { self.append(table as usize) }
    }
}
