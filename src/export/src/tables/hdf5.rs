//! An HDF5 file with a compound dataset for each table.

use std::path::Path;

use kymo_hdf5::Plugin;
use kymo_hdf5::protocol::{Attribute, Request};
use kymo_trace::paraver::{Header, Layout};
use kymo_trace::{At, Result, Trace};

use super::packed::{Destination, Packer};
use super::rows;
use super::schema::TABLES;
use crate::draft::Drafts;
use crate::labels::without_nul;
use crate::output::Stage;

pub fn write(trace: &Trace, path: &Path, plugin: Plugin) -> Result<()> {
    let mut drafts = Drafts::new(trace);
    let (_, temporary) = drafts.add(path)?;
    let owned = path.to_owned();
    let stage = Stage::start(path, move |blocks| {
        blocks.for_each(|request, rows| plugin.ask(&request, rows).map(drop).at(&owned))
    })?;
    let mut file = File(stage);
    let layout = Layout::of(trace);
    file.ask(Request::Create(temporary.into()))?;
    for (name, value) in attributes(trace, &layout) {
        file.ask(Request::SetAttribute { object: "/".into(), name: name.into(), value })?;
    }
    let mut packer = Packer::new(file);
    rows::fill(trace, &layout, &mut packer)?;
    let mut file = packer.finish()?;
    // Tables without rows exist too.
    (0..TABLES.len()).try_for_each(|table| file.append(table, 0, &mut Vec::new(), Vec::new()))?;
    file.ask(Request::Close)?;
    file.0.finish()?;
    drafts.commit()
}

pub(super) fn attributes(trace: &Trace, layout: &Layout) -> [(&'static str, Attribute); 8] {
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

struct File(Stage<Request>);

impl File {
    fn ask(&mut self, request: Request) -> Result<()> {
        self.0.send(request, &mut Vec::new())
    }
}

impl Destination for File {
    fn append(&mut self, table: usize, _: u32, rows: &mut Vec<u8>, texts: Vec<String>) -> Result<()> {
        let (name, columns) = TABLES[table];
        let columns = columns.iter().map(|&(column, kind)| (column.into(), kind)).collect();
        let texts = texts.iter().map(|text| without_nul(text)).collect();
        self.0.send(Request::Append { table: name.into(), columns, texts }, rows)
    }
}
