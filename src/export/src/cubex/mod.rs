//! Cube's profile: a tar of `anchor.xml`, and for each metric a matrix of call paths by threads.

mod anchor;
mod tree;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use indexmap::IndexMap;
use kymo_trace::sort::{Sorted, Sorter};
use kymo_trace::{At, Process, Result, Trace};
use tar::{Builder, EntryType, Header};

use self::tree::{ROOT, Tree};
use crate::draft::Drafts;
use crate::labels;
use crate::output::BLOCK_BYTES;
use crate::tau::for_each_thread;

struct Metric {
    name: &'static str,
    title: &'static str,
    data_type: &'static str,
    unit: &'static str,
    description: &'static str,
    value: fn(u64) -> [u8; 8],
}

/// Both are exclusive: those add up in any tree, also one whose call paths were cut.
const METRICS: [Metric; 2] = [
    Metric {
        name: "visits",
        title: "Visits",
        data_type: "UINT64",
        unit: "occ",
        description: "Number of calls",
        value: u64::to_le_bytes,
    },
    Metric {
        name: "time",
        title: "Time",
        data_type: "DOUBLE",
        unit: "sec",
        description: "Wall time of each thread",
        value: |ns| (ns as f64 / 1e9).to_le_bytes(),
    },
];

/// A node of the tree, a location, and a number for each metric.
type Cells = Sorter<4, 2>;

struct Location {
    /// In the order in which they were summed.
    serial: usize,
    number: u32,
    name: String,
}

/// By host and task. Cube's ids of locations follow this order.
type System<'a> = IndexMap<&'a str, IndexMap<u32, Vec<Location>>>;

/// If `path` is a directory, the file goes into it under Score-P's name.
pub fn write(trace: &Trace, path: &Path, longest: u32) -> Result<()> {
    let path = &if path.is_dir() { path.join("profile.cubex") } else { path.into() };
    let mut drafts = Drafts::new(trace);
    let mut archive = Builder::new(BufWriter::with_capacity(BLOCK_BYTES, drafts.add(path)?.0));
    let (mut tree, mut cells, mut system, mut locations) = (Tree::new(trace), Cells::new(trace), System::new(), 0);
    for process in &trace.processes {
        system.entry(labels::host(Some(process))).or_default().insert(process.task, Vec::new());
    }
    for_each_thread(trace, longest, |process: &Process, sums| {
        let (serial, number) = (locations, sums.number);
        let name = match sums.threads {
            0 | 1 => labels::summed_thread(trace, process, number).unwrap_or_else(|| format!("thread {number}")),
            threads => format!("{threads} threads, summed"),
        };
        system[labels::host(Some(process))][&process.task].push(Location { serial, number, name });
        locations += 1;
        let mut outside = sums.part.lived_ns;
        for (node, chain) in tree.nodes_of(&sums.part.chains).into_iter().zip(&sums.part.chains) {
            outside = outside.saturating_sub(chain.figures.exclusive);
            cells.push([node as u64, serial as u64, chain.figures.calls, chain.figures.exclusive])?;
        }
        cells.push([ROOT as u64, serial as u64, sums.threads.max(1).into(), outside])
    })?;
    if locations == 0 {
        let location = Location { serial: 0, number: 0, name: "thread 0".into() };
        system.insert(labels::host(None), [(0, vec![location])].into());
        locations = 1;
    }

    // Rows are numbered by a walk of the tree, which is only now complete.
    let walk = tree.walk();
    let rows = places(walk.iter().map(|&(node, _)| node), walk.len());
    let columns = places(system.values().flat_map(IndexMap::values).flatten().map(|own| own.serial), locations);
    let mut ordered = Cells::new(trace);
    cells.for_each_row(|[node, serial, calls, ns]| {
        ordered.push([rows[node as usize], columns[serial as usize], calls, ns])
    })?;
    let ordered = Sorted::from_iter([ordered]);

    add(&mut archive, "anchor.xml", path, |out| anchor::write(out, trace, &tree, &walk, &system).at(path))?;
    for (id, metric) in METRICS.iter().enumerate() {
        add(&mut archive, &format!("{id}.index"), path, |out| write_index(out, walk.len() as u32).at(path))?;
        add(&mut archive, &format!("{id}.data"), path, |out| {
            out.write_all(b"CUBEX.DATA").at(path)?;
            let (mut cells, mut sums, mut bytes) = (ordered.walk(), vec![0u64; locations], Vec::new());
            (0..walk.len() as u64).try_for_each(|row| {
                while let Some(cell) = cells.take_if(|cell| cell[0] == row)? {
                    sums[cell[1] as usize] = sums[cell[1] as usize].saturating_add(cell[2 + id]);
                }
                bytes.clear();
                bytes.extend(sums.iter_mut().flat_map(|sum| (metric.value)(std::mem::take(sum))));
                out.write_all(&bytes).at(path)
            })
        })?;
    }
    archive.into_inner().and_then(|mut file| file.flush()).at(path)?;
    drafts.commit()
}

/// For each number below `count`, where it comes in `order`.
fn places(order: impl Iterator<Item = usize>, count: usize) -> Vec<u64> {
    let mut places = vec![0; count];
    order.zip(0..).for_each(|(number, place)| places[number] = place);
    places
}

fn add(
    archive: &mut Builder<BufWriter<File>>,
    name: &str,
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let mut header = Header::new_ustar();
    header.set_entry_type(EntryType::Regular);
    header.set_mode(0o644);
    header.set_uid(0);
    header.set_gid(0);
    let mut entry = archive.append_writer(&mut header, name).at(path)?;
    fill(&mut entry)?;
    entry.finish().at(path)
}

/// A 1 that shows the byte order, the version, the kind "list", and then every row.
fn write_index(out: &mut dyn Write, rows: u32) -> io::Result<()> {
    out.write_all(b"CUBEX.INDEX\x01\0\0\0\0\0\x01")?;
    [rows].into_iter().chain(0..rows).try_for_each(|number| out.write_all(&number.to_le_bytes()))
}
