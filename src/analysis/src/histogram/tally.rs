//! Time and counts for each thread: by state, MPI call or an event's value, or by the length of those.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::num::NonZeroU64;
use std::ops::Range;
use std::str::FromStr;

use foldhash::HashMap;
use kymo_trace::paraver::numbers::{event, state};
use kymo_trace::paraver::{Records, meaning};
use kymo_trace::{Error, Result};

use super::stays::{self, Stay};
use super::{Budget, for_each_thread, state_name};
use crate::words::list;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    State,
    Mpi,
    /// A type's number or label.
    Event(String),
}

impl FromStr for Subject {
    type Err = Infallible;

    fn from_str(text: &str) -> std::result::Result<Self, Infallible> {
        Ok(match &*text.trim().to_lowercase() {
            "state" => Self::State,
            "mpi" => Self::Mpi,
            "region" => Self::Event(event::USER_REGION.to_string()),
            _ => Self::Event(text.trim().into()),
        })
    }
}

#[derive(Clone, Copy)]
pub enum Lengths {
    /// The edges are 1, 2, 5, 10, 20 and so on.
    Logarithmic,
    Even(NonZeroU64),
}

impl Lengths {
    fn bin(self, length: u64) -> Range<u64> {
        match (self, length.checked_ilog10().map(|power| 10u64.pow(power))) {
            (Self::Even(width), _) => length - length % width..(length - length % width).saturating_add(width.get()),
            (_, None) => 0..1,
            (_, Some(decade)) => {
                let [from, to] =
                    [[1, 2], [2, 5], [5, 10]][usize::from(length / decade >= 2) + usize::from(length / decade >= 5)];
                from * decade..decade.saturating_mul(to)
            }
        }
    }
}

pub struct Request {
    pub subject: Subject,
    /// The one state or value that counts, by its name or number.
    pub only: Option<String>,
    /// Whether the columns are lengths.
    pub bursts: Option<Lengths>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Cell {
    pub time: u64,
    pub count: u64,
}

impl Cell {
    fn add(&mut self, more: Self) {
        *self = Self { time: self.time.saturating_add(more.time), count: self.count.saturating_add(more.count) };
    }
}

pub enum Bin {
    Value(i64),
    Lengths(Range<u64>),
}

pub struct Column {
    pub name: String,
    pub bin: Bin,
    /// Over all threads.
    pub total: Cell,
}

pub struct Tally {
    /// What the columns are, such as "state".
    pub title: String,
    pub is_of_lengths: bool,
    /// Those that hold something, by rising number.
    pub columns: Vec<Column>,
    /// For each thread the cells that hold something, each with its place in `columns`.
    pub rows: Vec<Vec<(usize, Cell)>>,
}

/// Exact, since rounding would give neighbouring bins one name.
fn edge(ns: u64) -> String {
    let units = [("s", 1_000_000_000), ("ms", 1_000_000), ("us", 1000)];
    let (unit, size) = units.into_iter().find(|(_, size)| ns > 0 && ns.is_multiple_of(*size)).unwrap_or(("ns", 1));
    format!("{} {unit}", ns / size)
}

fn event_type(records: &Records, wanted: &str) -> Result<u32> {
    let types = Vec::from_iter(records.labels.event_types.iter().flat_map(|block| &block.types));
    let labelled = || types.iter().find(|(_, label)| label.trim().eq_ignore_ascii_case(wanted)).map(|(kind, _)| *kind);
    wanted.parse().ok().or_else(labelled).ok_or_else(|| {
        let known = ["state", "mpi", "region"].map(String::from).into_iter();
        let known = Vec::from_iter(known.chain(types.iter().map(|(kind, label)| format!("{kind} ({label})"))));
        Error::new(&records.path, format!("it has no event type `{wanted}`; there are {}", list(known.into_iter())))
    })
}

impl Tally {
    pub fn of(records: &Records, Request { subject, only, bursts }: &Request) -> Result<Self> {
        let labels = &records.labels;
        let (kinds, title) = match subject {
            Subject::State => (None, "state".into()),
            Subject::Mpi => (Some(event::POINT_TO_POINT..=event::MPI_IO), "MPI call".into()),
            Subject::Event(wanted) => {
                let kind = event_type(records, wanted)?;
                let label = labels.of_type(kind).map(|label| format!(" ({label})")).unwrap_or_default();
                (Some(kind..=kind), format!("value of event type {kind}{label}"))
            }
        };
        let name = |(kind, value): (u32, i64)| {
            let label = match subject {
                Subject::State => state_name(records, value),
                Subject::Mpi => Some(meaning::name(kind, value, labels)),
                Subject::Event(_) => labels.of_value(kind, value).map(String::from),
            };
            label.unwrap_or_else(|| value.to_string())
        };
        let running = || (kinds.is_none() && bursts.is_some()).then(|| state::RUNNING.to_string());
        let only = only.as_ref().map(|only| only.trim().to_string()).or_else(running);
        let budget = Budget::default();
        let rows = for_each_thread(records, |thread| {
            let (mut cells, mut chosen) = (HashMap::<_, Cell>::default(), HashMap::default());
            let visit = |Stay { key, length, own_time, calls }| {
                if let Some(only) = &only {
                    if chosen.len() > super::MAX_COLUMNS {
                        chosen.clear();
                    }
                    let is_named = || only.parse() == Ok(key.1) || name(key).eq_ignore_ascii_case(only);
                    if !*chosen.entry(key).or_insert_with(is_named) {
                        return Ok(());
                    }
                }
                let (key, cell) = match bursts {
                    Some(lengths) => ((0, lengths.bin(length).start as i64), Cell { time: length, count: 1 }),
                    None => (key, Cell { time: own_time, count: calls }),
                };
                let columns = cells.len();
                cells.entry(key).or_default().add(cell);
                if cells.len() > columns { budget.add_cell(records, columns) } else { Ok(()) }
            };
            match &kinds {
                None => stays::in_states(records, thread, visit),
                Some(kinds) => stays::in_events(records, thread, kinds, visit),
            }?;
            Ok(BTreeMap::from_iter(cells))
        })?;
        let mut totals = BTreeMap::<_, Cell>::new();
        rows.iter().flatten().for_each(|(key, cell)| totals.entry(*key).or_default().add(*cell));
        let keys = Vec::from_iter(totals.keys().copied());
        let column = |(key, total): ((u32, i64), Cell)| match bursts.map(|lengths| lengths.bin(key.1 as u64)) {
            Some(bin) => {
                Column { name: format!("{} to {}", edge(bin.start), edge(bin.end)), bin: Bin::Lengths(bin), total }
            }
            None => Column { name: name(key), bin: Bin::Value(key.1), total },
        };
        let row = |cells: BTreeMap<_, _>| {
            cells.into_iter().map(|(key, cell)| (keys.partition_point(|other| *other < key), cell)).collect()
        };
        let shown =
            |only: &String| only.parse().ok().filter(|_| kinds.is_none()).map_or(only.clone(), |own| name((0, own)));
        let title = only.iter().fold(title, |title, only| format!("{title} {}", shown(only)));
        let title = if bursts.is_some() { format!("length of {title}") } else { title };
        Ok(Self {
            title,
            is_of_lengths: bursts.is_some(),
            columns: totals.into_iter().map(column).collect(),
            rows: rows.into_iter().map(row).collect(),
        })
    }
}
