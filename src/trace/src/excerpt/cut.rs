//! The part of a trace that a [`Selection`] keeps: its processes, threads and communicators.

use std::collections::HashMap;
use std::sync::Arc;

use kymo_format::members::Members;

use super::clip::Clipper;
use super::partners::{self, Verdicts};
use super::selection::Selection;
use super::wrap::{Edit, Editor, Wrapper, drop_totals};
use crate::arguments::Arguments;
use crate::sort::Sorted;
use crate::{Communicator, Ending, Event, Format, Name, Peer, Phase, Process, Result, Scope, Thread, Trace, What};

/// The fact that says what was cut.
const FACT: &str = "cut";
/// The metadata event that says so in a format without facts.
const MARK: &str = "kymo_cut";

/// What ranks and communicators are called in the cut.
pub(super) struct Numbering {
    selection: Selection,
    communicators: Vec<Option<u32>>,
}

impl Numbering {
    pub fn communicator(&self, old: u32) -> Option<u32> {
        self.communicators[old as usize]
    }

    pub fn route(&self, route: Option<(u32, u32)>) -> Option<(u32, u32)> {
        let (communicator, peer) = route?;
        self.communicator(communicator).zip(self.selection.task(peer))
    }

    pub fn peer(&self, peer: Peer) -> Peer {
        if let Peer::Rank(rank) = peer { self.selection.task(rank).map_or(Peer::Unknown, Peer::Rank) } else { peer }
    }
}

fn members(selection: &Selection, group: &Members) -> Members {
    let member = |rank: i32| u32::try_from(rank).map_or(Some(rank), |rank| Some(selection.task(rank)? as i32));
    group.iter().filter_map(member).collect()
}

/// The communicator with only the chosen ranks, unless it has none of them.
pub(super) fn narrowed(selection: &Selection, communicator: &Communicator) -> Option<Communicator> {
    if selection.ranks.is_none() {
        return Some(communicator.clone());
    }
    let groups = [&communicator.members].into_iter().chain(&communicator.remote);
    let mut groups = groups.map(|group| members(selection, group)).filter(|group| !group.is_empty()).map(Arc::new);
    Some(Communicator { members: groups.next()?, remote: groups.next() })
}

struct Cutting {
    numbering: Numbering,
    /// By thread.
    kept: Vec<Sorted<2, 2>>,
    /// The thread that says that this is a cut, and how.
    mark: Option<(usize, Event)>,
}

impl Edit for Cutting {
    fn editor<'a>(&'a self, original: &'a Trace, thread: &Thread) -> Box<dyn Editor + 'a> {
        let (window, process) = (self.numbering.selection.window, &original.processes[thread.process]);
        let is_paused = process.pauses.iter().any(|pause| pause.contains(&window.from));
        let has_had_gap = process.first_gap.is_some_and(|gap| gap < window.from);
        let inherited = [(is_paused, What::Pause), (has_had_gap, What::Gap)].into_iter();
        let mark = self.mark.iter().filter(|(index, _)| *index == thread.index).map(|(_, mark)| mark.clone());
        let prelude = inherited
            .filter(|(holds, _)| *holds && thread.number == 0)
            .map(|(_, what)| Event { time: 0, what, arguments: None })
            .chain(mark)
            .map(|event| Event { time: window.shift(thread.start), ..event });
        Box::new(Clipper::new(window, &self.numbering, Verdicts::new(&self.kept[thread.index]), prelude.collect()))
    }
}

impl Trace {
    /// Reads the trace once, if it has messages or collectives to keep consistent.
    pub fn cut(self, selection: &Selection) -> Result<Self> {
        self.cut_and_number(selection, true)
    }

    /// Unless it `closes_gaps`, the processes that are no ranks keep their numbers.
    pub(super) fn cut_and_number(self, selection: &Selection, closes_gaps: bool) -> Result<Self> {
        let (window, note) = (selection.window, selection.to_string());
        let kept = match self.names.iter().any(Name::is_mpi) {
            true => partners::kept(&self, selection)?,
            false => self.threads.iter().map(|_| Sorted::default()).collect(),
        };
        let communicators: Vec<_> = self.communicators.iter().map(|old| narrowed(selection, old)).collect();
        let mut indices = 0..;
        let renumbered = communicators.iter().map(|new| new.as_ref().and_then(|_| indices.next())).collect();
        let numbering = Numbering { selection: selection.clone(), communicators: renumbered };

        let sources = self.processes_in(selection)?;
        let stand_in = self.names.len() as u32 - 1;
        // The original's events keep their ids, so the mark's name takes the stand-in's place. Only kymo's traces use that.
        let mark = (self.format != Format::Kymo).then(|| {
            let what = What::Point { name: stand_in, phase: Phase::Metadata, scope: Scope::Thread, id: None };
            let arguments = Some(Arguments::with(None, FACT, &note));
            (self.processes[sources[0]].threads.start, Event { time: 0, what, arguments })
        });
        let mark_name = mark.is_some().then(|| Name { text: MARK.into(), ..Name::default() });

        let (original, cutting) = (Arc::new(self), Arc::new(Cutting { numbering, kept, mark }));
        let mut wrapper = Wrapper::new(original.clone(), cutting);
        let trace = &mut wrapper.trace;
        trace.names.splice(stand_in as usize..stand_in as usize, mark_name);
        trace.communicators = communicators.into_iter().flatten().collect();
        (trace.origin, trace.ranks) = (0, selection.count(trace.ranks));
        trace.run.started_ns = trace.run.started_ns.saturating_add(window.from);
        if let Some(recording) = trace.measurement.as_mut().and_then(|measurement| measurement.ranks.as_mut()) {
            *recording = members(selection, recording);
        }
        let processes = sources.iter().copied().zip(0..).collect();
        let mut places = HashMap::new();
        for source in sources {
            let old = &original.processes[source];
            let task = selection.task(old.task).filter(|_| old.task < original.ranks || !closes_gaps);
            let mut process = cut_process(old, task.unwrap_or_else(|| wrapper.trace.tasks()), selection);
            let earlier = process.facts.get(FACT).map(|earlier| format!("{earlier}; then {note}"));
            process.facts.insert(FACT.into(), earlier.unwrap_or_else(|| note.clone()));
            let threads = (original.threads[old.threads.clone()].iter())
                .filter(|thread| thread.number == 0 || window.place(thread.start, thread.end).is_eq())
                .map(|thread| Thread { start: window.shift(thread.start), end: window.shift(thread.end), ..*thread });
            let threads: Vec<_> = threads.collect();
            places.extend(threads.iter().map(|thread| thread.index).zip(wrapper.trace.threads.len()..));
            wrapper.add(source, process, threads);
        }
        wrapper.trace.keep_samples(&original, Some(window), [&processes, &places])?;
        Ok(wrapper.trace)
    }

    /// A chosen rank stays even if it does nothing in the window.
    fn processes_in(&self, selection: &Selection) -> Result<Vec<usize>> {
        let stays = |process: &Process| {
            let end = self.threads[process.threads.clone()].iter().fold(process.end, |end, thread| end.max(thread.end));
            let start =
                self.threads[process.threads.clone()].iter().fold(process.start, |at, thread| at.min(thread.start));
            selection.task(process.task).is_some()
                && (process.task < self.ranks || selection.window.place(start, end).is_eq())
        };
        let sources: Vec<_> = (0..self.processes.len()).filter(|&index| stays(&self.processes[index])).collect();
        if sources.is_empty() { Err(self.refusal(format_args!("it has nothing {selection}"))) } else { Ok(sources) }
    }
}

fn cut_process(old: &Process, task: u32, selection: &Selection) -> Process {
    let window = selection.window;
    let pauses = old.pauses.iter().filter(|pause| pause.end >= window.from && pause.start <= window.to);
    let mut process = Process {
        task,
        start: window.shift(old.start),
        end: window.shift(old.end),
        pauses: pauses.map(|pause| window.shift(pause.start)..window.shift(pause.end)).collect(),
        first_gap: old.first_gap.filter(|&gap| gap <= window.to).map(|gap| window.shift(gap)),
        memory: None,
        ..old.clone()
    };
    // How it ended later is nothing to the cut, unless it was flushed only in part.
    if old.end > window.to && !old.tail_may_be_missing {
        process.ending = Ending::Clean;
    }
    if window.from > 0 || window.to < old.end || selection.ranks.is_some() {
        drop_totals(&mut process, old.totals.as_ref().is_some_and(|totals| totals.timeline_until < window.to));
    }
    process
}
