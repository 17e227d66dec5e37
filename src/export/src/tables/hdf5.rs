//! An HDF5 file with a compound dataset for each table. The library is reached through a plug-in, so that `kymo`
//! starts where HDF5 is not installed.

#[allow(unsafe_code)]
mod plugin;
#[path = "../../hdf5/src/protocol.rs"]
pub(super) mod protocol;

use std::path::Path;

use kymo_trace::paraver::Layout;
use kymo_trace::{At, Result, Trace};

use self::plugin::Plugin;
use self::protocol::{Attribute, Request};
use super::rows;
use super::schema::{Cell, Store, TABLES, Table};
use crate::draft::Drafts;
use crate::output::{BLOCK_BYTES, Stage};
use crate::paraver::captured;

/// `plugin` is the path of `libkymo-hdf5.so`.
pub fn write(trace: &Trace, path: &Path, plugin: &Path) -> Result<()> {
    let plugin = Plugin::load(plugin).map_err(|cause| format!("can't load the HDF5 library: {cause}")).at(path)?;
    let mut drafts = Drafts::new(trace);
    let (_, temporary) = drafts.add(path)?;
    let owned = path.to_owned();
    let stage =
        Stage::start(path, move |blocks| blocks.for_each(|request, rows| plugin.ask(&request, rows).at(&owned)))?;
    let mut file = File { stage, tables: Default::default() };
    let layout = Layout::of(trace);
    file.ask(Request::Create(temporary.into()))?;
    for (name, value) in attributes(trace, &layout) {
        file.ask(Request::Attribute(name.into(), value))?;
    }
    rows::fill(trace, &layout, &mut file)?;
    (0..TABLES.len()).try_for_each(|table| file.append(table))?;
    file.ask(Request::Close)?;
    file.stage.finish()?;
    drafts.commit()
}

fn attributes(trace: &Trace, layout: &Layout) -> [(&'static str, Attribute); 8] {
    let scalar = |number: u64| Attribute::Numbers { shape: vec![], values: vec![number as i64] };
    let (nodes, tasks) = (layout.nodes.len(), layout.tasks.len());
    let cpus = layout.nodes.iter().map(|node| node.cpus.into()).collect();
    let threads = layout.tasks.iter().flat_map(|task| [task.threads.into(), task.node.into()]).collect();
    [
        ("captured", Attribute::Text(captured(trace))),
        ("ns_elapsed", scalar(trace.duration)),
        ("origin_ns", scalar(trace.origin as u64)),
        ("nodes", scalar(nodes as u64)),
        ("procs_per_node", Attribute::Numbers { shape: vec![nodes], values: cpus }),
        ("num_appl", scalar(1)),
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
        // Room for the widest row is made at once, so that each cell is a plain store.
        let (start, mut used) = (pending.rows.len(), 0);
        pending.rows.extend_from_slice([[0; 8]; N].as_flattened());
        let row = &mut pending.rows[start..start + 8 * N];
        let mut put = |bytes: &[u8]| {
            row[used..used + bytes.len()].copy_from_slice(bytes);
            used += bytes.len();
        };
        for cell in cells {
            match cell {
                Cell::Int32(number) => put(&number.to_ne_bytes()),
                Cell::Int64(number) => put(&number.to_ne_bytes()),
                Cell::Float(number) => put(&number.to_ne_bytes()),
                Cell::Letter(letter) => put(&[letter as u8]),
                Cell::Word(word) => put(&std::array::from_fn::<u8, 8, _>(|at| *word.as_bytes().get(at).unwrap_or(&0))),
                Cell::Text(text) => {
                    put(&0usize.to_ne_bytes());
                    // HDF5's strings end at a NUL.
                    pending.texts.push(text.replace('\0', "\\x00"));
                    pending.text_bytes += text.len();
                }
            }
        }
        pending.rows.truncate(start + used);
        if pending.rows.len() + pending.text_bytes < BLOCK_BYTES { Ok(()) } else { self.append(table as usize) }
    }
}
