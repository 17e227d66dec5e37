//! A Paraver trace: the records in a `.prv`, their labels in a `.pcf`, and the names of the objects in a `.row`.

mod labels;
mod records;

use std::io::Write;
use std::path::{Path, PathBuf};

use kymo_trace::messages::{Chronology, Matcher};
use kymo_trace::paraver::{Coding, Deriver, Layout, Usage};
use kymo_trace::{At, Result, Trace, has_extension, original_path};

use self::records::Collector;
use crate::draft::Drafts;
use crate::output::Output;
use crate::text::{date, put};

/// The `.prv` that is written for `out`: itself if it ends in `.prv` or `.prv.gz`, else with `.prv` added.
pub fn records_path(out: &Path) -> PathBuf {
    if has_extension(out, "prv") { out.into() } else { out.with_added_extension("prv") }
}

pub fn write(trace: &Trace, out: &Path) -> Result<()> {
    let path = records_path(out);
    let [pcf_path, row_path] = ["pcf", "row"].map(|extension| original_path(&path).with_extension(extension));
    let mut drafts = Drafts::new(trace);
    let mut output = Output::to_file(drafts.add(&path)?.0, &path)?;
    let (mut pcf, mut row) = (drafts.add(&pcf_path)?.0, drafts.add(&row_path)?.0);

    let (coding, layout) = (Coding::of(trace), Layout::of(trace));
    let consumers = trace.read_in_parallel(|| (Deriver::new(&coding, Collector::new(trace)), Matcher::new(trace)))?;
    let (derivers, matchers): (Vec<_>, Vec<_>) = consumers.into_iter().unzip();
    let (usages, sorters): (Vec<_>, Vec<_>) =
        derivers.into_iter().map(|deriver| (deriver.usage, deriver.sink.0)).unzip();
    let (usage, records) = (usages.into_iter().fold(Usage::default(), Usage::merge), sorters.into_iter().collect());
    write_header(trace, &layout, &mut output)?;
    records::write(trace, &layout, &records, &Chronology::of(trace, matchers)?, &mut output)?;
    output.finish()?;
    pcf.write_all(labels::pcf(&coding.event_types(&usage)).as_bytes()).at(&pcf_path)?;
    row.write_all(labels::row(&layout).as_bytes()).at(&row_path)?;
    drafts.commit()
}

/// The date as the header has it. PyPOP needs exactly one colon in it.
pub(crate) fn captured(trace: &Trace) -> String {
    date(trace.run.started_ns, "%d/%m/%Y at %H:%M")
}

fn write_header(trace: &Trace, layout: &Layout, output: &mut Output) -> Result<()> {
    let cpus: Vec<String> = layout.nodes.iter().map(|node| node.cpus.to_string()).collect();
    let tasks: Vec<String> = layout.tasks.iter().map(|task| format!("{}:{}", task.threads, task.node)).collect();
    let block = &mut output.block;
    put!(block, "#Paraver (", captured(trace).as_str(), "):", trace.duration, "_ns:");
    put!(block, cpus.len(), "(", cpus.join(",").as_str(), "):1:", tasks.len(), "(", tasks.join(",").as_str(), "),");
    put!(block, trace.communicators.len().max(1), "\n");
    let mut declare = |id: usize, ranks: Vec<u32>| {
        put!(&mut output.block, "c:1:", id, ":", ranks.len());
        ranks.into_iter().for_each(|rank| put!(&mut output.block, ":", rank + 1));
        put!(&mut output.block, "\n");
        output.pass_on()
    };
    // A replay fails without a world, even where there is no MPI.
    if trace.communicators.is_empty() {
        declare(1, (0..layout.tasks.len() as u32).collect())?;
    }
    // An inter-communicator is declared with both its sides, since both take part in its collectives.
    (1..).zip(&trace.communicators).try_for_each(|(id, communicator)| {
        let members = [&communicator.members].into_iter().chain(&communicator.remote).flat_map(|group| group.iter());
        declare(id, members.filter_map(|rank| u32::try_from(rank).ok()).filter(|&rank| rank < trace.tasks()).collect())
    })
}
