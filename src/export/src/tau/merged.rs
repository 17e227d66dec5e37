//! `tauprofile.xml`: the definitions, and then an element for each thread. As in TAU's own, there is no root element.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use kymo_trace::{Result, Trace};

use super::metadata::{Metadata, timestamp, xml};
use super::timers::numbers;
use super::{Options, for_each_sheet};
use crate::draft::Drafts;
use crate::output::Output;

const METRIC: &str = "<metric id=\"0\"><name>TIME</name>\n<units>microseconds</units>\n</metric>\n";

/// By name: the id, in the order of their first use, and the group.
#[derive(Default)]
struct Definitions(BTreeMap<String, (usize, String)>);

impl Definitions {
    fn id(&mut self, name: String, group: String) -> usize {
        let next = self.0.len();
        self.0.entry(name).or_insert((next, group)).0
    }

    fn by_id(&self) -> impl Iterator<Item = (usize, String, &str)> {
        let mut all: Vec<_> = self.0.iter().map(|(name, (id, group))| (*id, xml(name), group.as_str())).collect();
        all.sort_unstable();
        all.into_iter()
    }
}

/// If `path` is a directory, the file goes into it under TAU's name.
pub fn write_merged(trace: &Trace, path: &Path, options: Options) -> Result<()> {
    let path = &if path.is_dir() { path.join("tauprofile.xml") } else { path.into() };
    let mut drafts = Drafts::new(trace);
    let mut out = Output::to_file(drafts.add(path)?.0, path)?;
    // The definitions come first, and the threads are too many to keep: so they are summed twice.
    let (mut timers, mut events) = (Definitions::default(), Definitions::default());
    for_each_sheet(trace, options, |_, sheet| {
        sheet.timers.into_iter().for_each(|timer| _ = timers.id(timer.name(), timer.group));
        sheet.user_events.into_iter().for_each(|event| _ = events.id(event.name, String::new()));
        Ok(())
    })?;
    let _ = write!(out.block, "<profile_xml>\n<definitions thread=\"*\">\n{METRIC}");
    for (id, name, group) in timers.by_id() {
        let _ = writeln!(out.block, "<event id=\"{id}\"><name>{name}</name><group>{group}</group></event>");
        out.pass_on()?;
    }
    for (id, name, _) in events.by_id() {
        let _ = writeln!(out.block, "<userevent id=\"{id}\"><name>{name}</name></userevent>");
    }
    out.block.extend(b"</definitions>\n</profile_xml>\n");

    let mut metadata = Metadata::of(trace);
    for_each_sheet(trace, options, |process, sheet| {
        let (node, thread, ended) = (process.task, sheet.thread, timestamp(trace, process.end));
        let (id, metadata) = (format!("{node}.0.{thread}.{}", process.pid), metadata.element(process, &sheet));
        let _ = writeln!(
            out.block,
            "<profile_xml>\n<thread id=\"{id}\" node=\"{node}\" context=\"0\" thread=\"{thread}\">\n{metadata}\n\
            </thread>\n<definitions thread=\"{id}\">\n{METRIC}</definitions>\n\
            <profile thread=\"{id}\">\n<timestamp>{ended}</timestamp>\n<interval_data metrics=\"0 \">"
        );
        for timer in sheet.timers {
            let _ = writeln!(out.block, "{} {} ", timers.id(timer.name(), timer.group), numbers(timer.figures));
        }
        out.block.extend(b"</interval_data>\n<atomic_data>\n");
        for event in sheet.user_events {
            let _ = writeln!(out.block, "{} {}", events.id(event.name.clone(), String::new()), event.numbers());
        }
        out.block.extend(b"</atomic_data>\n</profile>\n</profile_xml>\n");
        out.pass_on()
    })?;
    out.finish()?;
    drafts.commit()
}
