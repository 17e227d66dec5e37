//! `anchor.xml`: the metrics, the regions and their call tree, and the machine.

use std::io::{Result, Write};

use indexmap::IndexSet;
use kymo_analysis::call_paths::OTHER_CALLERS;
use kymo_trace::Trace;

use super::tree::{Callee, Tree};
use super::{Location, METRICS, Metric, System};
use crate::labels::{self, xml};
use crate::roles::{ARTIFICIAL, MEASUREMENT, classify};

/// `walk` is the tree's.
pub fn write(out: &mut dyn Write, trace: &Trace, tree: &Tree, walk: &[(usize, usize)], system: &System) -> Result<()> {
    writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<cube version=\"4.4\">")?;
    writeln!(out, "<attr key=\"Creator\" value=\"kymo {}\"/>", env!("CARGO_PKG_VERSION"))?;
    writeln!(out, "<doc><mirrors></mirrors></doc>\n<metrics>")?;
    for (id, Metric { name, title, data_type, unit, description, .. }) in METRICS.iter().enumerate() {
        writeln!(
            out,
            "<metric id=\"{id}\" type=\"EXCLUSIVE\"><disp_name>{title}</disp_name><uniq_name>{name}</uniq_name>\
            <dtype>{data_type}</dtype><uom>{unit}</uom><url></url><descr>{description}</descr></metric>"
        )?;
    }
    writeln!(out, "</metrics>\n<program>")?;
    let mut regions = IndexSet::new();
    let callees: Vec<_> = walk.iter().map(|&(node, _)| regions.insert_full(tree.callee(node)).0).collect();
    regions.iter().enumerate().try_for_each(|(id, &callee)| write_region(out, trace, id, callee))?;
    for (id, (callee, (_, depth))) in callees.iter().zip(walk).enumerate() {
        let next_depth = walk.get(id + 1).map_or(0, |&(_, depth)| depth);
        writeln!(out, "<cnode id=\"{id}\" calleeId=\"{callee}\">{}", "</cnode>".repeat(depth + 1 - next_depth))?;
    }
    writeln!(out, "</program>\n<system>")?;
    write_system(out, trace, system)?;
    writeln!(out, "<topologies></topologies>\n</system>\n</cube>")
}

fn write_region(out: &mut dyn Write, trace: &Trace, id: usize, callee: Callee) -> Result<()> {
    let program = trace.processes.iter().find_map(|process| process.command.first()?.rsplit('/').next());
    let (text, (paradigm, role), source) = match callee {
        // The brackets keep it apart from a region that is named after its program.
        Callee::Program => (format!("({})", program.unwrap_or("program")), (MEASUREMENT, ARTIFICIAL), None),
        Callee::OtherCallers => (OTHER_CALLERS.into(), (MEASUREMENT, ARTIFICIAL), None),
        Callee::Region(name) => {
            let name = &trace.names[name as usize];
            (name.text.clone(), classify(name), labels::source(name))
        }
    };
    let (file, line) = source.map_or(("", -1), |(file, line)| (file, i64::from(line)));
    let (text, file) = (xml(&text), xml(file).replace('"', "&quot;"));
    writeln!(
        out,
        "<region id=\"{id}\" mod=\"{file}\" begin=\"{line}\" end=\"-1\"><name>{text}</name>\
        <mangled_name>{text}</mangled_name><paradigm>{}</paradigm><role>{}</role><url></url><descr></descr></region>",
        paradigm.word, role.word
    )
}

fn write_system(out: &mut dyn Write, trace: &Trace, system: &System) -> Result<()> {
    writeln!(out, "<systemtreenode Id=\"0\"><name>machine</name><class>machine</class>")?;
    let (mut groups, mut locations) = (0.., 0..);
    for (id, (host, tasks)) in (1..).zip(system) {
        writeln!(out, "<systemtreenode Id=\"{id}\"><name>{}</name><class>node</class>", xml(host))?;
        for ((&task, threads), id) in tasks.iter().zip(&mut groups) {
            let name = trace.process_of_task(task).and_then(|process| process.identity.name());
            let name = xml(&name.unwrap_or_else(|| trace.describe_task(task)));
            writeln!(out, "<locationgroup Id=\"{id}\"><name>{name}</name><rank>{task}</rank><type>process</type>")?;
            for (Location { number, name, .. }, id) in threads.iter().zip(&mut locations) {
                let name = xml(name);
                writeln!(
                    out,
                    "<location Id=\"{id}\"><name>{name}</name><rank>{number}</rank><type>thread</type></location>"
                )?;
            }
            writeln!(out, "</locationgroup>")?;
        }
        writeln!(out, "</systemtreenode>")?;
    }
    writeln!(out, "</systemtreenode>")
}
