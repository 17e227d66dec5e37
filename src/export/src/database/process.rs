//! One process's database: all but its events. Names and communicators are defined when they are first used.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use kymo_format::VERSION;
use kymo_format::event::from_signed;
use kymo_format::owner::Owner;
use kymo_format::pack::Packer;
use kymo_format::record::{
    self, Affinity, ClockPair, Fact, Folded, Header, Location, Loss, Note, Rank, Record, Throttled,
};
use kymo_trace::{At, Ending, NameId, Process, Result, Thread, Totals, Trace};

use super::chunks::Words;
use super::communicators::Peers;
use super::samples;

/// Readers take this domain for one clock, whatever the hosts are. As a boot id, it is that of no node.
const DOMAIN: &str = "aligned";

pub struct Database<'a> {
    pub trace: &'a Trace,
    pub process: &'a Process,
    index: usize,
    pub path: PathBuf,
    file: File,
    /// Records that are not yet in the file.
    records: Vec<u8>,
    packer: Packer,
    /// The database's id for each of the trace's names, or 0; and for other texts.
    names: Vec<u32>,
    texts: HashMap<String, u32>,
    defined_names: u32,
    communicators: HashMap<u32, Peers>,
    threads: u32,
    /// The last real thread, whose chunks also take the events of those that the program made up.
    pub carrier: Option<Words>,
    /// The lost events that no thread has been charged with.
    lost: u64,
}

impl<'a> Database<'a> {
    pub fn start(trace: &'a Trace, index: usize, birth: u64, file: File, path: PathBuf) -> Self {
        let process = &trace.processes[index];
        let mut database = Self {
            trace,
            process,
            index,
            path,
            file,
            records: Vec::new(),
            packer: Packer::default(),
            names: vec![0; trace.names.len()],
            texts: HashMap::new(),
            defined_names: 0,
            communicators: HashMap::new(),
            threads: 0,
            carrier: None,
            lost: process.lost_events,
        };
        let header = Record::Header(Box::new(database.header(birth)));
        let rank = (process.task < trace.ranks).then_some(Record::Rank(Rank { rank: process.task, size: trace.ranks }));
        let measurement = trace.measurement.clone().map(Record::Measurement);
        let facts = process.facts.iter().map(|(key, text)| Record::Fact(Fact { key: key.into(), text: text.into() }));
        let records = [header.clone(), header].into_iter().chain(rank).chain(measurement).chain(facts);
        records.for_each(|record| database.add(&record));
        database.add_notes(if index == 0 { &trace.unreadable } else { &[] });
        database
    }

    fn reading(&self, time: u64) -> ClockPair {
        ClockPair { ticks: time, monotonic_ns: time, wall_ns: self.trace.run.started_ns.saturating_add(time) }
    }

    fn header(&self, birth: u64) -> Header {
        let process = self.process;
        Header {
            version: VERSION,
            recorder: process.facts.get("kymo").cloned().unwrap_or_default(),
            run: self.trace.run.id.clone(),
            host: process.host.clone(),
            command: process.command.clone(),
            owner: Owner { boot_id: DOMAIN.into(), pid: process.pid, ..Owner::default() },
            clock: process.clock.clone(),
            clock_domain: DOMAIN.into(),
            // With one origin for all, the trace's time 0 stays where it is, whoever lived then.
            origin: self.reading(0),
            started: ClockPair { wall_ns: self.reading(birth).wall_ns, ..self.reading(process.start) },
            forked: process.start > 0,
            ..Header::default()
        }
    }

    /// What was wrong with the input's files can only be told, and still makes the trace incomplete.
    fn add_notes(&mut self, unreadable: &[String]) {
        let process = self.process;
        let tail = (process.ending == Ending::Killed && process.tail_may_be_missing)
            .then_some(("the events after the last flush may be missing", false));
        let notes = process.notes.iter().map(|text| (text.as_str(), process.recording_failed));
        let faults = process.damage.iter().chain(unreadable).map(|text| (text.as_str(), true));
        for (text, fatal) in notes.chain(tail).chain(faults) {
            self.add(&Record::Note(Note { text: text.into(), fatal }));
        }
    }

    fn add(&mut self, record: &Record<'_>) {
        record.encode(&mut self.records);
    }

    fn define(&mut self, name: &kymo_trace::Name) -> u32 {
        self.defined_names += 1;
        let id = self.defined_names;
        self.add(&Record::Name(record::Name {
            id,
            text: name.text.as_str().into(),
            category: name.category.as_str().into(),
            escaped: name.escaped,
            site: name.symbol.as_ref().map(|symbol| symbol.site.clone()),
            path: name.path.as_str().into(),
        }));
        if name.is_throttled {
            self.add(&Record::Throttled(Throttled { name: id }));
        }
        if let Some((file, line)) = &name.location {
            self.add(&Record::Location(Location { name: id, file: file.into(), line: *line }));
        }
        if let Some(symbol) = name.symbol.as_ref().filter(|symbol| !symbol.function.is_empty() || symbol.line != 0) {
            self.add(&Record::Symbol(symbol.clone()));
        }
        id
    }

    /// The stand-in for undefined names stays undefined.
    #[inline]
    pub fn name(&mut self, name: NameId) -> u32 {
        let index = name as usize;
        if self.names[index] == 0 && index + 1 < self.names.len() {
            self.names[index] = self.define(&self.trace.names[index]);
        }
        self.names[index]
    }

    pub fn text(&mut self, text: String) -> u32 {
        self.texts.get(&text).copied().unwrap_or_else(|| {
            let name = kymo_trace::Name { text, ..Default::default() };
            let id = self.define(&name);
            self.texts.insert(name.text, id);
            id
        })
    }

    pub fn communicator(&mut self, index: u32) -> &mut Peers {
        self.communicators.entry(index).or_insert_with(|| {
            let (peers, definition) = Peers::of(self.trace, index, self.process.task);
            Record::Communicator(definition).encode(&mut self.records);
            peers
        })
    }

    /// The fields of the communicator and the peer. Communicator 0 is the unknown one.
    pub fn route(&mut self, route: Option<(u32, u32)>) -> [u64; 2] {
        let known = route.filter(|&(index, _)| (index as usize) < self.trace.communicators.len());
        let fields = known.and_then(|(index, peer)| {
            Some([u64::from(index) + 1, from_signed(self.communicator(index).rank_of(peer)?.into())])
        });
        fields.unwrap_or_default()
    }

    pub fn new_thread(&mut self, thread: &Thread) -> Words {
        self.threads += 1;
        self.add(&Record::Thread(record::Thread { id: self.threads, tid: thread.tid }));
        if let Some(affinity) = &self.trace.thread_affinities[thread.index] {
            let queued_ns = (affinity.queued * (thread.end - thread.start) as f64).round() as u64;
            self.add(&Record::Affinity(Affinity { thread: self.threads, cores: affinity.cores.clone(), queued_ns }));
        }
        Words::new(self.threads)
    }

    /// Makes readers take a thread's last events for lost, and says whether it could.
    pub fn lose_tail(&mut self, thread: u32) -> bool {
        if self.process.recording_failed || self.process.totals.is_some() {
            return true;
        }
        let Some(rest) = self.lost.checked_sub(1) else { return false };
        self.lost = rest;
        self.add(&Record::Loss(Loss { thread, total: 1 }));
        true
    }

    pub fn store(&mut self, words: &mut Words) -> Result<()> {
        words.pack(&mut self.packer, &mut self.records).at(&self.path)?;
        self.file.write_all(&self.records).at(&self.path)?;
        self.records.clear();
        Ok(())
    }

    fn add_totals(&mut self, totals: &Totals) {
        let totals = totals.to_record(self.reading(totals.until), |name| self.name(name));
        self.add(&Record::Totals(totals));
    }

    /// Readers take a rank for aborted if it defines `MPI_Init` but not `MPI_Finalize`, and a cut may hold either.
    fn settle_mpi(&mut self) {
        let wanted: &[&str] = match self.process.ending {
            Ending::Aborted => &["MPI_Init", "MPI_Init_thread"],
            Ending::Clean => &["MPI_Finalize"],
            _ => &[],
        };
        let found = self.trace.names.iter().position(|name| name.is_mpi() && wanted.contains(&name.text.as_str()));
        match found.filter(|_| self.process.task < self.trace.ranks) {
            Some(name) => _ = self.name(name as NameId),
            None if self.process.task < self.trace.ranks && self.process.ending == Ending::Clean => {
                self.define(&kymo_trace::Name {
                    text: wanted[0].into(),
                    category: kymo_format::category::MPI.into(),
                    ..Default::default()
                });
            }
            None => {}
        }
    }

    pub fn finish(mut self) -> Result<()> {
        let process = self.process;
        samples::write(self.trace, self.index, |record| {
            self.file.write_all(&[std::mem::take(&mut self.records), record.to_bytes()].concat()).at(&self.path)
        })?;
        if let Some(totals) = &process.totals {
            self.add_totals(totals);
        }
        if self.lost > 0 {
            self.add(&Record::Loss(Loss { thread: 0, total: self.lost }));
        }
        if self.trace.names.iter().any(kymo_trace::Name::is_mpi) {
            self.settle_mpi();
        }
        let end = self.reading(process.end);
        match process.ending {
            Ending::Clean | Ending::Aborted => self.add(&Record::End(end)),
            ending => {
                self.add(&Record::Clock(end));
                if ending == Ending::Killed || !process.tail_may_be_missing {
                    self.add(&Record::Folded(Folded { died_ns: (ending == Ending::Killed).then_some(process.end) }));
                }
            }
        }
        self.file.write_all(&self.records).at(&self.path)
    }
}
