//! Processes and threads that exist only as the ids that their events were given, as in every foreign format.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::fast::FixedState;
use indexmap::{IndexMap, IndexSet};
use kymo_format::general::Phase;

use crate::arguments::{Arguments, Labelled, label};
use crate::cast::NewThread;
use crate::consumer::{Part, Reading};
use crate::loose::{Gatherer, LooseEvent};
use crate::scratch::Scratch;
use crate::timeline::Timeline;
use crate::{Closing, Given, Identity, NameId, Process, Result, Trace};

/// A [`Given`] that is quick to look up.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key {
    Nothing,
    Number(i64),
    Text(usize),
}

#[derive(Default)]
struct Track {
    events: u64,
    label: Option<String>,
}

pub struct GivenTracks {
    gatherer: Gatherer,
    texts: IndexSet<String, FixedState>,
    /// By process and thread.
    tracks: IndexMap<(Key, Key), Track, FixedState>,
    /// It has no time that counts, and makes no thread where a process already has one. So it waits for the end.
    metadata: Vec<((Key, Key), NameId, Option<Arguments>)>,
}

/// The threads of one process, each with its track's number.
#[derive(Default)]
struct Group {
    label: Option<String>,
    threads: BTreeMap<Given, usize>,
}

impl GivenTracks {
    pub fn new(scratch: &Arc<Scratch>) -> Self {
        let gatherer = Gatherer::new(scratch);
        Self { gatherer, texts: IndexSet::default(), tracks: IndexMap::default(), metadata: Vec::new() }
    }

    /// How many threads there are.
    pub fn len(&self) -> usize {
        self.tracks.len()
    }

    pub fn text(&mut self, text: &str) -> Key {
        Key::Text(self.texts.get_index_of(text).unwrap_or_else(|| self.texts.insert_full(text.into()).0))
    }

    fn given(&self, key: Key) -> Given {
        match key {
            Key::Nothing => Given::Nothing,
            Key::Number(number) => Given::Number(number),
            Key::Text(index) => Given::Text(self.texts[index].clone()),
        }
    }

    fn track(&mut self, place: (Key, Key)) -> usize {
        let entry = self.tracks.entry(place);
        let track = entry.index();
        entry.or_default();
        track
    }

    /// `place` is the process and the thread. `arguments` are a MessagePack map, or nothing.
    pub fn add(&mut self, place: (Key, Key), event: LooseEvent, arguments: &[u8]) -> Result<()> {
        if event.phase == Phase::Metadata {
            self.metadata.push((place, event.name, Arguments::new(arguments.into())));
            return Ok(());
        }
        let track = self.track(place);
        self.tracks[track].events += 1;
        self.gatherer.add(track, event, arguments)
    }

    /// The time of the first event.
    pub fn first_time(&self) -> Option<u64> {
        (0..self.tracks.len()).filter_map(|track| self.gatherer.span(track)).map(|(first, _)| first).min()
    }

    fn groups(&mut self, trace: &Trace, zero: u64) -> Result<BTreeMap<Given, Group>> {
        let mut groups = BTreeMap::<Given, Group>::new();
        for (track, &(process, thread)) in self.tracks.keys().enumerate() {
            groups.entry(self.given(process)).or_default().threads.insert(self.given(thread), track);
        }
        for (place, name, arguments) in std::mem::take(&mut self.metadata) {
            let (group, thread) = (groups.entry(self.given(place.0)).or_default(), self.given(place.1));
            let label = label(&trace.names[name as usize].text, arguments.as_ref());
            let elsewhere = group.threads.values().next().filter(|_| !matches!(label, Some((Labelled::Thread, _))));
            let track = group.threads.get(&thread).or(elsewhere).copied();
            let track = track.unwrap_or_else(|| *group.threads.entry(thread).or_insert(self.track(place)));
            match label {
                Some((Labelled::Thread, text)) => self.tracks[track].label = Some(text),
                Some((Labelled::Process, text)) => group.label = Some(text),
                None => {}
            }
            let time = self.gatherer.span(track).map_or(zero, |(first, _)| first);
            let packed = arguments.as_ref().map_or(&[][..], Arguments::packed);
            self.tracks[track].events += 1;
            self.gatherer.add(track, LooseEvent::new(time, name, Phase::Metadata), packed)?;
        }
        Ok(groups)
    }

    /// Adds the processes to a trace that has its names, in the order of their ids. `zero` becomes the time 0.
    pub fn add_to(mut self, trace: &mut Trace, zero: u64, repeats_are_ends: bool) -> Result<()> {
        let groups = self.groups(trace, zero)?;
        let mut loose = self.gatherer.finish(self.tracks.len(), zero)?;
        for (id, Group { label, threads }) in groups {
            let spans = || threads.values().filter_map(|&track| loose[track].span);
            let process = Process {
                task: trace.tasks(),
                identity: Identity { given: Some(id), label },
                start: spans().map(|(first, _)| first).min().unwrap_or(0),
                end: spans().map(|(_, last)| last).max().unwrap_or(0),
                events: threads.values().map(|&track| self.tracks[track].events).sum(),
                ..Process::default()
            };
            let thread = |(id, track): (Given, usize)| {
                let identity = Identity { given: Some(id), label: self.tracks[track].label.take() };
                let mut loose = std::mem::take(&mut loose[track]);
                loose.repeats_are_ends = repeats_are_ends;
                NewThread { tid: 0, identity, affinity: None, life: None, closing: Closing::Unended, loose }
            };
            trace.add_process(process, threads.into_iter().map(thread).collect(), GivenProcess);
        }
        Ok(())
    }
}

struct GivenProcess(Vec<Timeline>);

impl Part for GivenProcess {
    fn steps(&self) -> u64 {
        self.0.iter().map(|timeline| timeline.loose.rows()).sum()
    }

    fn read(&self, process: &Process, reading: &mut Reading<'_>) -> Result<()> {
        let threads = &reading.trace.threads[process.threads.clone()];
        threads.iter().zip(&self.0).try_for_each(|(thread, timeline)| timeline.read(thread, reading, |_, _| Ok(())))
    }
}
