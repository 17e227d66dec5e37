//! What numbers and objects are called: the content of a `.pcf` and a `.row`.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::numbers::state;
use super::{EventTypes, Layout};

#[derive(Clone, Default)]
pub struct Labels {
    pub states: BTreeMap<u32, String>,
    pub event_types: Arc<[EventTypes]>,
    /// Each level, such as `THREAD`, with the names of its objects.
    pub levels: Vec<(String, Vec<String>)>,
    /// The `.pcf` that was read. It also has colours and options, which a copy should keep.
    pub original: Option<String>,
    /// Each type's block, and its place there.
    places: HashMap<u32, (usize, usize)>,
}

#[derive(PartialEq)]
enum Block {
    States,
    Types,
    Values,
    Other,
}

/// They may end in LF, CRLF or CR.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.split('\r')).map(str::trim)
}

fn first_word(line: &str) -> (&str, &str) {
    line.split_once(char::is_whitespace).map_or((line, ""), |(word, rest)| (word, rest.trim_start()))
}

impl Labels {
    fn new(event_types: Vec<EventTypes>, levels: Vec<(String, Vec<String>)>) -> Self {
        let places = event_types.iter().enumerate().flat_map(|(block, EventTypes { types, .. })| {
            types.iter().enumerate().map(move |(place, (kind, _))| (*kind, (block, place)))
        });
        let states = (0..).zip(state::LABELS.map(String::from)).collect();
        let places = places.collect();
        Self { places, states, event_types: event_types.into(), levels, original: None }
    }

    pub fn derived(event_types: Vec<EventTypes>, layout: &Layout) -> Self {
        let hosts = layout.nodes.iter().flat_map(|node| (0..node.cpus).map(|_| &node.host));
        let threads = (1..).zip(&layout.tasks).flat_map(|(task, team)| (1..=team.threads).map(move |own| (task, own)));
        let levels = vec![
            ("CPU".into(), (1..).zip(hosts).map(|(cpu, host)| format!("{cpu}.{host}")).collect()),
            ("NODE".into(), layout.nodes.iter().map(|node| node.host.clone()).collect()),
            ("THREAD".into(), threads.map(|(task, thread)| format!("THREAD 1.{task}.{thread}")).collect()),
        ];
        Self::new(event_types, levels)
    }

    /// Also gives the number of each line of the `.pcf` that can't be read.
    pub(super) fn parse(pcf: Option<String>, row: &str) -> (Self, Vec<usize>) {
        let (mut states, mut blocks, mut faults) = (BTreeMap::new(), Vec::<EventTypes>::new(), Vec::new());
        let mut block = Block::Other;
        for (number, line) in (1..).zip(pcf.iter().flat_map(|text| lines(text))) {
            let (first, rest) = first_word(line);
            if !first.starts_with(|letter: char| letter.is_ascii_digit() || letter == '-') {
                block = match &*first.to_ascii_uppercase() {
                    "STATES" => Block::States,
                    "EVENT_TYPE" => Block::Types,
                    "VALUES" if !blocks.is_empty() => Block::Values,
                    word if word.is_empty() || word.starts_with('#') || word == "PRECISION" => continue,
                    _ => Block::Other,
                };
                blocks
                    .extend((block == Block::Types).then(|| EventTypes { types: Vec::new(), values: BTreeMap::new() }));
                continue;
            }
            let is_read = match (&block, blocks.last_mut()) {
                (Block::States, _) => first.parse().map(|state| states.insert(state, rest.into())).is_ok(),
                (Block::Types, Some(EventTypes { types, .. })) => {
                    let (kind, label) = first_word(rest);
                    kind.parse().map(|kind| types.push((kind, label.into()))).is_ok()
                }
                (Block::Values, Some(EventTypes { values, .. })) => {
                    let bits = first.parse::<u64>().or_else(|_| first.parse::<i64>().map(i64::cast_unsigned));
                    bits.map(|bits| values.insert(bits, rest.into())).is_ok()
                }
                _ => true,
            };
            faults.extend((!is_read).then_some(number));
        }
        blocks.retain(|block| !block.types.is_empty());
        let standard = Self::new(blocks, levels(row));
        (
            Self {
                states: if states.is_empty() { standard.states.clone() } else { states },
                original: pcf,
                ..standard
            },
            faults,
        )
    }

    pub fn of_type(&self, kind: u32) -> Option<&str> {
        self.places.get(&kind).map(|&(block, place)| &*self.event_types[block].types[place].1)
    }

    pub fn of_value(&self, kind: u32, value: i64) -> Option<&str> {
        self.event_types[self.places.get(&kind)?.0].values.get(&(value as u64)).map(String::as_str)
    }

    /// The names of one level's objects, or none.
    pub fn level(&self, level: &str) -> &[String] {
        self.levels.iter().find(|(name, _)| name == level).map_or(&[], |(_, names)| names)
    }
}

fn levels(row: &str) -> Vec<(String, Vec<String>)> {
    let mut levels = Vec::<(String, Vec<String>)>::new();
    for line in lines(row).filter(|line| !line.is_empty()) {
        match (&line.to_ascii_uppercase().split_whitespace().collect::<Vec<_>>()[..], levels.last_mut()) {
            (["LEVEL", level, "SIZE", _], _) => levels.push(((*level).into(), Vec::new())),
            (_, Some((_, names))) => names.push(line.into()),
            _ => {}
        }
    }
    levels
}
