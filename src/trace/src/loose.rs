//! Events that bring their own time, and so come in any order. They are sorted once, and kept track by track.

use std::sync::Arc;

use kymo_format::general::{Phase, Scope};

use crate::arguments::Stash;
use crate::scratch::Scratch;
use crate::sort::{Sorted, Sorter};
use crate::{Id, NameId, Result};

/// Rows of: track, time, the name and the code, the id or the value, the arguments' ticket.
pub type Points = Sorted<5, 2>;
/// Rows of: track, start, the end's complement (so that the longer comes first), name, the arguments' ticket.
pub type Wholes = Sorted<5, 3>;

/// How a begin or an end finds its partner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pairing {
    ByName,
    /// An end that closes the innermost region, unless one of its own name is open.
    Innermost,
    /// A begin that repeats the innermost region's name, and may have been meant as its end.
    PerhapsEnd,
}

#[derive(Clone, Copy, Debug)]
pub struct LooseEvent {
    pub time: u64,
    pub name: NameId,
    pub phase: Phase,
    pub scope: Scope,
    pub pairing: Pairing,
    /// Of a phase that is not a region's or a counter's.
    pub id: Option<Id>,
    pub duration: u64,
    pub value: f64,
}

impl LooseEvent {
    pub fn new(time: u64, name: NameId, phase: Phase) -> Self {
        Self { time, name, phase, scope: Scope::Thread, pairing: Pairing::ByName, id: None, duration: 0, value: 0.0 }
    }

    fn row(&self, track: usize, ticket: u64) -> [u64; 5] {
        let (form, amount) = match self.id {
            _ if self.phase == Phase::Counter => (0, self.value.to_bits()),
            None => (0, 0),
            Some(Id::Number(number)) => (1, number),
            Some(Id::Name(name)) => (2, name.into()),
        };
        let code = u32::from_le_bytes([self.phase as u8, self.scope as u8, self.pairing as u8, form]);
        [track as u64, self.time, u64::from(code) << 32 | u64::from(self.name), amount, ticket]
    }

    /// The event of a row of [`Points`], and its ticket.
    pub fn from_row([_, time, named, amount, ticket]: [u64; 5]) -> (Self, u64) {
        let [phase, scope, pairing, form] = ((named >> 32) as u32).to_le_bytes().map(usize::from);
        let event = Self {
            scope: Scope::ALL[scope],
            pairing: [Pairing::ByName, Pairing::Innermost, Pairing::PerhapsEnd][pairing],
            id: [None, Some(Id::Number(amount)), Some(Id::Name(amount as NameId))][form],
            value: f64::from_bits(amount),
            ..Self::new(time, named as NameId, Phase::from_letter(phase as u8).unwrap_or(Phase::Instant))
        };
        (event, ticket)
    }
}

/// The loose events of one track.
#[derive(Default)]
pub struct Loose {
    pub points: Points,
    pub wholes: Wholes,
    /// The first and the last moment that any of them covers.
    pub span: Option<(u64, u64)>,
    /// What to take from the rows' times.
    pub zero: u64,
    /// Whether a [`Pairing::PerhapsEnd`] is an end.
    pub repeats_are_ends: bool,
}

impl Loose {
    pub fn rows(&self) -> u64 {
        self.points.rows() + self.wholes.rows()
    }

    #[inline(always)]
    pub fn time(&self, stored: u64) -> u64 {
        stored.saturating_sub(self.zero).min(crate::LAST_TIME)
    }
}

/// Takes loose events for tracks that are numbered from 0.
pub struct Gatherer {
    points: Sorter<5, 2>,
    wholes: Sorter<5, 3>,
    stash: Stash,
    spans: Vec<Option<(u64, u64)>>,
}

impl Gatherer {
    pub fn new(scratch: &Arc<Scratch>) -> Self {
        let (points, wholes) = (Sorter::using(scratch), Sorter::using(scratch));
        Self { points, wholes, stash: Stash::new(scratch.clone()), spans: Vec::new() }
    }

    pub fn span(&self, track: usize) -> Option<(u64, u64)> {
        self.spans.get(track).copied().flatten()
    }

    /// `arguments` are a MessagePack map, or nothing.
    pub fn add(&mut self, track: usize, event: LooseEvent, arguments: &[u8]) -> Result<()> {
        let (start, end) = (event.time, event.time.saturating_add(event.duration));
        let (first, last) = self.span(track).unwrap_or((start, end));
        self.spans.resize(self.spans.len().max(track + 1), None);
        self.spans[track] = Some((first.min(start), last.max(end)));
        let ticket = self.stash.put(arguments)?;
        match event.phase {
            Phase::Complete => self.wholes.push([track as u64, start, !end, event.name.into(), ticket]),
            _ => self.points.push(event.row(track, ticket)),
        }
    }

    /// What each of the first `tracks` tracks has, with `zero` taken from every time.
    pub fn finish(mut self, tracks: usize, zero: u64) -> Result<Vec<Loose>> {
        self.stash.flush()?;
        let spans: Vec<_> = (0..tracks).map(|track| self.span(track)).collect();
        let (points, wholes) = (split(self.points, tracks)?, split(self.wholes, tracks)?);
        let loose = |((points, wholes), span): (_, Option<(u64, u64)>)| {
            let loose = Loose { points, wholes, span: None, zero, repeats_are_ends: false };
            Loose { span: span.map(|(first, last)| (loose.time(first), loose.time(last))), ..loose }
        };
        Ok(points.into_iter().zip(wholes).zip(spans).map(loose).collect())
    }
}

/// Gives each track runs of its own, so that it can be read alone.
fn split<const KEY: usize>(all: Sorter<5, KEY>, tracks: usize) -> Result<Vec<Sorted<5, KEY>>> {
    if tracks == 1 { Ok(vec![all.shelve()?]) } else { Sorted::from_iter([all]).split(tracks) }
}
