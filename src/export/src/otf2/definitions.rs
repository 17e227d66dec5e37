//! The global definitions, each before its first use.

use indexmap::IndexSet;
use kymo_trace::Trace;
use kymo_trace::sort::halves;

use super::communicators::Communicators;
use super::events::{CALLS, INSTANT, Written};
use super::library::{DOUBLE, Definitions, Result, UNDEFINED};
use super::location;
use crate::labels;
use crate::roles::{MPI, classify};

const PROCESS: u8 = 1;
const CPU_THREAD: u8 = 1;
const PARADIGM_OF_PROCESSES: u8 = 0;
const GROUP_OF_LOCATIONS: u8 = 4;
const GROUP_OF_RANKS: u8 = 5;
const STRING_PARAMETER: u8 = 0;
const UNSIGNED_PARAMETER: u8 = 2;
const OTHER_METRIC: u8 = 0;
const ACCUMULATED_SINCE_LAST: u8 = 0x20;
const ABSOLUTE_AT_POINT: u8 = 0x11;
const DECIMAL: u8 = 1;
const ASYNCHRONOUS: u8 = 2;
const RECORDED_BY_CPU: u8 = 2;

struct Writer<'a, 'b> {
    out: &'a mut Definitions<'b>,
    trace: &'a Trace,
    /// They follow those of the instants.
    strings: IndexSet<String>,
    instants: u32,
}

pub fn write(out: &mut Definitions<'_>, trace: &Trace, written: &Written, communicators: &Communicators) -> Result {
    let wall_clock = Some(trace.run.started_ns).filter(|&started| started > 0).unwrap_or(u64::MAX);
    out.clock(1_000_000_000, 0, trace.duration + 1, wall_clock)?;
    (0..).zip(&written.instants).try_for_each(|(id, &name)| out.string(id, &trace.names[name as usize].text))?;
    let mut writer = Writer { out, trace, strings: IndexSet::new(), instants: written.instants.len() as u32 };
    writer.system(written)?;
    writer.names(written)?;
    if communicators.list.is_empty() { Ok(()) } else { writer.communicators(communicators) }
}

impl Writer<'_, '_> {
    fn string(&mut self, text: &str) -> Result<u32> {
        let (place, is_new) = self.strings.insert_full(text.into());
        let id = self.instants + place as u32;
        if is_new { self.out.string(id, text).map(|()| id) } else { Ok(id) }
    }

    fn system(&mut self, written: &Written) -> Result {
        let (trace, machine, node) = (self.trace, self.string("machine")?, self.string("node")?);
        self.out.node(0, machine, machine, UNDEFINED)?;
        let mut hosts = IndexSet::new();
        for task in 0..trace.tasks().max(1) {
            let process = trace.process_of_task(task);
            let (host, is_new) = hosts.insert_full(labels::host(process));
            if is_new {
                let name = self.string(labels::host(process))?;
                self.out.node(host as u32 + 1, name, node, 0)?;
            }
            let name = process.and_then(|process| process.identity.name());
            let name = self.string(&name.unwrap_or_else(|| trace.describe_task(task)))?;
            self.out.process(task, name, PROCESS, host as u32 + 1, UNDEFINED)?;
        }
        let mut locations = Vec::from_iter(&written.locations);
        locations.sort_by_key(|&(&id, _)| id.rotate_left(32));
        locations.into_iter().try_for_each(|(&id, (name, events))| {
            let name = self.string(name)?;
            self.out.location(id, name, CPU_THREAD, *events, halves(id)[1])
        })
    }

    fn names(&mut self, written: &Written) -> Result {
        let (names, empty) = (&self.trace.names, self.string("")?);
        for (id, name) in (0..).zip(written.regions.iter().map(|&name| &names[name as usize])) {
            let ((paradigm, role), (file, line)) = (classify(name), labels::source(name).unwrap_or_default());
            let (text, file) = (self.string(&name.text)?, self.string(file)?);
            self.out.region(id, text, text, empty, role.number, paradigm.number, 0, file, line, 0)?;
        }
        for (id, name) in (0..).zip(written.counters.iter().map(|&name| &names[name as usize])) {
            let text = self.string(&name.text)?;
            let mode = if name.is_metric() { ACCUMULATED_SINCE_LAST } else { ABSOLUTE_AT_POINT };
            self.out.metric_member(id, text, empty, OTHER_METRIC, mode, DOUBLE, DECIMAL, 0, empty)?;
            self.out.metric_class(id, ASYNCHRONOUS, RECORDED_BY_CPU)?;
        }
        let (calls, instant) = (self.string("calls")?, self.string("instant")?);
        self.out.parameter(CALLS, calls, UNSIGNED_PARAMETER)?;
        self.out.parameter(INSTANT, instant, STRING_PARAMETER)
    }

    fn communicators(&mut self, communicators: &Communicators) -> Result {
        let (empty, mpi, world) = (self.string("")?, self.string("MPI")?, self.string("MPI_COMM_WORLD")?);
        self.out.paradigm(MPI.number, mpi, PARADIGM_OF_PROCESSES)?;
        let main_threads = Vec::from_iter((0..self.trace.tasks()).map(|task| location(task, 0)));
        self.out.group(0, empty, GROUP_OF_LOCATIONS, MPI.number, &main_threads)?;
        for (id, members) in (1..).zip(&communicators.groups) {
            let members = Vec::from_iter(members.iter().map(|task| task as u64));
            self.out.group(id, empty, GROUP_OF_RANKS, MPI.number, &members)?;
        }
        (0..).zip(&communicators.list).try_for_each(|(id, &(own, remote))| match remote {
            Some(remote) => self.out.intercommunicator(id, empty, own as u32 + 1, remote as u32 + 1, UNDEFINED, 0),
            None => self.out.communicator(id, if id == 0 { world } else { empty }, own as u32 + 1, UNDEFINED, 0),
        })
    }
}
