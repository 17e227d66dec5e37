//! Gives a `.prv`'s records to the trace model: regions, instants, counters and the ends of messages.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use foldhash::fast::FixedState;
use indexmap::IndexSet;
use kymo_format::MAX_NAME_ID;

use super::meaning::{self, Meaning};
use super::numbers::{event, state};
use super::records::lines_of;
use super::{End, Entries, Group, Records, Role};
use crate::arguments::{Arguments, Value};
use crate::cast::NewThread;
use crate::consumer::{Part, Reading};
use crate::timeline::{Nester, Timeline};
use crate::{
    Closing, Collective, Communicator, Error, Identity, Name, NameId, Phase, Process, Result, Scope, Thread, Trace,
    Transfer, What,
};

/// A larger counter would lose digits as a float.
const LARGEST_EXACT: u64 = 1 << 53;

struct Vocabulary {
    records: Arc<Records>,
    /// Each type's meaning and name.
    types: HashMap<u32, (Meaning, NameId), FixedState>,
    values: HashMap<(u32, i64), NameId, FixedState>,
    /// By application and id.
    communicators: HashMap<(u32, u32), u32, FixedState>,
}

/// `named` has each event type with 0, and with every value that needs a name.
pub(super) fn fill(trace: &mut Trace, records: Arc<Records>, named: BTreeSet<(u32, i64)>) -> Result<()> {
    if named.len() > MAX_NAME_ID as usize {
        return Err(Error::new(&records.path, format_args!("it is past the limit of {MAX_NAME_ID} names")));
    }
    let (mut names, mut types, mut values) = (IndexSet::new(), HashMap::default(), HashMap::default());
    let mut constructs = Vec::new();
    for (kind, value) in named {
        let meaning = Meaning::of(kind, &records.labels);
        let category = if value == 0 { "" } else { meaning.category() };
        let key = (meaning::name(kind, value, &records.labels), category, meaning == Meaning::Counter);
        match (value, names.insert_full(key).0 as NameId) {
            (0, name) => _ = types.insert(kind, (meaning, name)),
            (_, name) => _ = values.insert((kind, value), name),
        }
        constructs.resize(names.len(), meaning::construct(kind, value).filter(|_| value != 0));
    }
    let name = |((text, category, is_counter), typed_as): ((String, &str, bool), _)| Name {
        text,
        typed_as,
        category: category.into(),
        counter: is_counter.then(Default::default),
        ..Name::default()
    };
    trace.names = names.into_iter().zip(constructs).map(name).chain([Name::stand_in()]).collect();

    let (header, offsets) = (&records.header, records.header.task_offsets());
    let communicator = |Group { application, tasks, .. }: &Group| {
        let offset = offsets.get((*application as usize).wrapping_sub(1)).map_or(0, |&offset| offset as i32);
        Communicator {
            members: Arc::new(tasks.iter().map(|&task| (task as i32 - 1).saturating_add(offset)).collect()),
            remote: None,
        }
    };
    trace.communicators = header.communicators.iter().map(communicator).collect();
    let communicators = header.communicators.iter().map(|group| (group.application, group.id)).zip(0..).collect();
    let vocabulary = Arc::new(Vocabulary { records: records.clone(), types, values, communicators });
    let tasks = records.tasks();
    (trace.ranks, trace.duration) = (tasks.len() as u32, header.duration);
    for ((task, team), layout) in (0..).zip(tasks).zip(header.applications.iter().flatten()) {
        let threads = team.clone().map(|thread| new_thread(&records, thread)).collect::<Result<Vec<_>>>()?;
        let lives = || threads.iter().filter_map(|thread| thread.life);
        let host = records.labels.level("NODE").get((layout.node as usize).wrapping_sub(1));
        let process = Process {
            task,
            host: host.cloned().unwrap_or_default(),
            start: lives().map(|(start, _)| start).min().unwrap_or(0),
            end: lives().map(|(_, end)| end).max().unwrap_or(0),
            events: team.map(|thread| records.counts(thread)[1]).sum(),
            ..Process::default()
        };
        trace.add_process(process, threads, |timelines| Task(vocabulary.clone(), timelines));
    }
    trace.records = Some(records);
    Ok(())
}

fn new_thread(records: &Records, thread: usize) -> Result<NewThread> {
    let first_state = records.states(thread).take()?;
    let created =
        first_state.map(|first| if first.state == state::NOT_CREATED { first.time.end } else { first.time.start });
    let first_event = records.store.outline(lines_of(thread)).first.map(|(time, _)| time);
    let start = created.into_iter().chain(first_event).min().unwrap_or(0);
    let label = records.labels.level("THREAD").get(thread).filter(|name| **name != records.objects[thread].to_string());
    Ok(NewThread {
        tid: 0,
        affinity: None,
        identity: Identity { given: None, label: label.cloned() },
        life: Some((start, records.end_of(thread))),
        closing: Closing::Unended,
        loose: Default::default(),
    })
}

struct Task(Arc<Vocabulary>, Vec<Timeline>);

impl Part for Task {
    fn steps(&self) -> u64 {
        self.1.len() as u64
    }

    fn read(&self, process: &Process, reading: &mut Reading<'_>) -> Result<()> {
        let (trace, wants_messages) = (reading.trace, reading.wants_messages);
        for (thread, timeline) in trace.threads[process.threads.clone()].iter().zip(&self.1) {
            timeline.read(thread, reading, |nester, _| {
                let (open, lookouts) = Default::default();
                Translator { trace, vocabulary: &self.0, thread, nester, open, lookouts, in_call: false }
                    .read(wants_messages)
            })?;
            trace.progress.advance(1);
        }
        Ok(())
    }
}

struct Translator<'a, 'b, 'c> {
    trace: &'a Trace,
    vocabulary: &'a Vocabulary,
    thread: &'a Thread,
    nester: &'a mut Nester<'b, 'c>,
    /// By type, the regions that no 0 has closed yet.
    open: HashMap<u32, Vec<NameId>, FixedState>,
    /// For each lane, a reader that runs ahead to find where its regions end.
    lookouts: HashMap<u32, (u32, Entries<'a>), FixedState>,
    in_call: bool,
}

impl Translator<'_, '_, '_> {
    fn read(mut self, wants_messages: bool) -> Result<()> {
        let records = &self.vocabulary.records;
        let mut lines = records.lines(self.thread.index);
        let mut ends = wants_messages.then(|| records.ends(self.thread.index)).transpose()?;
        loop {
            // An end at a call's exit goes before it, and one at its entry after it.
            let next_line = lines.peek()?.unwrap_or(u64::MAX);
            while let Some(ends) = &mut ends
                && ends.peek()?.is_some_and(|time| time < next_line || time == next_line && self.in_call)
            {
                ends.take()?.into_iter().for_each(|end| self.message(end));
            }
            let Some(line) = lines.take()? else { return self.nester.outcome.clone() };
            self.nester.advance(line.time);
            self.line(line.pairs)?;
            if self.nester.outcome.is_err() {
                return self.nester.outcome.clone();
            }
        }
    }

    fn message(&mut self, end: End) {
        let route = Some((0, self.trace.threads[end.peer].task));
        let transfer = Transfer { route, tag: end.tag, order: 0, posted: end.time, bytes: end.bytes, paused: false };
        self.nester.advance(end.time);
        match end.role {
            Role::Post => {}
            Role::Send => self.nester.emit(What::Send(transfer), None),
            Role::Wait => {
                self.nester.emit(What::Receive(Transfer { posted: end.related_time.min(end.time), ..transfer }), None)
            }
        }
    }

    fn line(&mut self, pairs: &[(u32, i64)]) -> Result<()> {
        let (vocabulary, wants_all) = (self.vocabulary, self.nester.wants_arguments());
        let meaning = |kind| vocabulary.types[&kind];
        let has_region =
            || pairs.iter().any(|&(kind, _)| matches!(meaning(kind).0, Meaning::Nested(_) | Meaning::InTurn(_)));
        let details_are_arguments = wants_all && has_region();
        let details = pairs.iter().filter(|(kind, _)| meaning(*kind).0 == Meaning::Detail);
        let mut arguments =
            details_are_arguments
                .then(|| {
                    Arguments::of(details.map(|&(kind, value)| {
                        (&*self.trace.names[meaning(kind).1 as usize].text, self.shown(kind, value))
                    }))
                })
                .flatten();
        for &(kind, value) in pairs {
            // Most events of most traces are counters and callers.
            if !wants_all
                && ((event::TRACING + 1..event::POINT_TO_POINT).contains(&kind)
                    || (70_000_000..event::INSTANT).contains(&kind))
            {
                continue;
            }
            let named = || vocabulary.values[&(kind, value)];
            match meaning(kind) {
                (meaning @ (Meaning::Nested(_) | Meaning::InTurn(_)), of_type) => {
                    let open = self.open.entry(kind).or_default();
                    match open.pop_if(|_| value == 0 || matches!(meaning, Meaning::InTurn(_))) {
                        Some(name) => self.nester.end(name, arguments.take_if(|_| value == 0)),
                        None if value == 0 => self.nester.emit(What::StrayEnd(of_type), arguments.take()),
                        None => {}
                    }
                    if value != 0 {
                        open.push(named());
                        self.nester.begin(named(), 0, arguments.take());
                    }
                    self.in_call = if meaning.category() == "mpi" { value != 0 } else { self.in_call };
                    if kind == event::COLLECTIVE && value != 0 {
                        self.collective(pairs);
                    }
                }
                (Meaning::Lane, _) => self.lane(kind, value)?,
                (Meaning::Switch, _) => self.nester.emit(if value == 0 { What::Pause } else { What::Resume }, None),
                _ if kind == event::REPEATED && self.in_call && value > 0 => {
                    self.nester.emit(What::Repeated(value as u64), None);
                }
                _ if !wants_all => {}
                (Meaning::Detail, _) if details_are_arguments => {}
                (Meaning::Instant, _) if value != 0 => self.instant(named(), None),
                (Meaning::Counter, name) if value.unsigned_abs() <= LARGEST_EXACT => {
                    self.nester.emit(What::Counter(name, value as f64), None);
                }
                (_, name) => self.instant(name, Arguments::of([("value", self.shown(kind, value))].into_iter())),
            }
        }
        Ok(())
    }

    fn shown(&self, kind: u32, value: i64) -> Value {
        self.vocabulary.records.labels.of_value(kind, value).map_or(value.into(), Value::from)
    }

    fn instant(&mut self, name: NameId, arguments: Option<Arguments>) {
        self.nester.emit(What::Point { name, phase: Phase::Instant, scope: Scope::Thread, id: None }, arguments);
    }

    fn collective(&mut self, pairs: &[(u32, i64)]) {
        let value = |wanted| pairs.iter().find(|(kind, _)| *kind == wanted).map_or(0, |&(_, value)| value as u64);
        let application = self.vocabulary.records.objects[self.thread.index].application;
        let communicator =
            self.vocabulary.communicators.get(&(application, value(event::COMMUNICATOR) as u32)).copied();
        let (sent, received, is_root) =
            (value(event::BYTES_SENT), value(event::BYTES_RECEIVED), value(event::ROOT) != 0);
        self.nester.emit(What::Collective(Collective { communicator, sent, received, is_root }), None);
    }

    /// The lookout is always one event of its type ahead.
    fn lane(&mut self, kind: u32, value: i64) -> Result<()> {
        let (lanes, mut steps) = (self.lookouts.len() as u32, 1);
        let (lane, lookout) = self.lookouts.entry(kind).or_insert_with(|| {
            steps = 2;
            (lanes, self.vocabulary.records.lines(self.thread.index))
        });
        let mut end = self.thread.end;
        while steps > 0
            && let Some(line) = lookout.take()?
        {
            steps -= u8::from(line.pairs.iter().any(|pair| pair.0 == kind));
            end = if steps == 0 { line.time } else { end };
        }
        if value != 0 {
            let (name, duration) = (self.vocabulary.values[&(kind, value)], end.saturating_sub(self.nester.time));
            self.nester.emit(What::Overlap { name, duration, lane: *lane }, None);
        }
        Ok(())
    }
}
