//! What the program's communication says about the nodes' clocks. It is kept on disk, to be walked many times.

use std::sync::Arc;

use foldhash::HashSet;

use crate::Result;
use crate::scratch::Scratch;
use crate::sort::{Sorted, Sorter};

/// In place of a time that says nothing.
pub const NEVER: u64 = u64::MAX;

/// A time on a node's own clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment {
    pub node: usize,
    pub time: i64,
}

/// Two moments on different nodes whose order is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tie {
    pub before: Moment,
    pub after: Moment,
}

/// A node's part in one collective: the last entry that the others wait for, and the first exit that waits for them.
#[derive(Clone, Copy)]
pub struct Attendance {
    pub node: usize,
    pub entered: Option<i64>,
    pub left: Option<i64>,
}

pub struct Collector {
    /// Sender, receiver, the send's start, the receive's end, and how much later it had certainly arrived.
    messages: Sorter<5, 0>,
    /// The collective's number, the node, its entry and its exit.
    attendances: Sorter<4, 0>,
    meetings: u64,
    routes: HashSet<(usize, usize)>,
    /// By node, the first and the last time.
    spans: Vec<(i64, i64)>,
}

impl Collector {
    pub fn new(scratch: &Arc<Scratch>, nodes: usize) -> Self {
        let (messages, attendances) = (Sorter::using(scratch), Sorter::using(scratch));
        Self { messages, attendances, meetings: 0, routes: HashSet::default(), spans: vec![(i64::MAX, 0); nodes] }
    }

    fn note(&mut self, node: usize, time: i64) -> u64 {
        let (first, last) = self.spans[node];
        self.spans[node] = (first.min(time), last.max(time));
        time as u64
    }

    /// If the pairing is in doubt, the order is only certain up to `doubt` after the receive.
    pub fn add_message(&mut self, Tie { before, after }: Tie, doubt: u64) -> Result<()> {
        self.routes.insert((before.node, after.node));
        let [sent, received] = [before, after].map(|moment| self.note(moment.node, moment.time));
        self.messages.push([before.node as u64, after.node as u64, sent, received, doubt])
    }

    pub fn add_meeting(&mut self, attendances: &[Attendance]) -> Result<()> {
        self.meetings += 1;
        attendances.iter().try_for_each(|&Attendance { node, entered, left }| {
            let [entered, left] = [entered, left].map(|time| time.map_or(NEVER, |time| self.note(node, time)));
            self.attendances.push([self.meetings, node as u64, entered, left])
        })
    }

    pub fn finish(self) -> Evidence {
        Evidence {
            messages: Sorted::from_iter([self.messages]),
            attendances: Sorted::from_iter([self.attendances]),
            routes: self.routes.len(),
            length: self.spans.iter().map(|(first, last)| (last - first).max(0) as u64).max().unwrap_or(0),
        }
    }
}

pub struct Evidence {
    messages: Sorted<5, 0>,
    attendances: Sorted<4, 0>,
    /// How many ordered pairs of nodes have messages.
    pub routes: usize,
    /// The longest time for which a node communicates.
    pub length: u64,
}

impl Evidence {
    pub fn rows(&self) -> u64 {
        self.messages.rows() + self.attendances.rows()
    }

    pub fn has_meetings(&self) -> bool {
        self.attendances.rows() > 0
    }

    pub fn without_meetings(self) -> Self {
        Self { attendances: Sorted::default(), ..self }
    }

    pub fn for_each_message(&self, mut each: impl FnMut(Tie, i64)) -> Result<()> {
        let moment = |node: u64, time: u64| Moment { node: node as usize, time: time as i64 };
        let mut walk = self.messages.walk();
        while let Some([sender, receiver, sent, received, doubt]) = walk.take()? {
            each(Tie { before: moment(sender, sent), after: moment(receiver, received) }, doubt as i64);
        }
        Ok(())
    }

    pub fn for_each_meeting(&self, mut each: impl FnMut(&[Attendance])) -> Result<()> {
        let time = |time: u64| (time != NEVER).then_some(time as i64);
        let (mut walk, mut meeting) = (self.attendances.walk(), Vec::new());
        while let Some(&[number, ..]) = walk.peek() {
            while let Some([_, node, entered, left]) = walk.take_if(|row| row[0] == number)? {
                meeting.push(Attendance { node: node as usize, entered: time(entered), left: time(left) });
            }
            each(&meeting);
            meeting.clear();
        }
        Ok(())
    }
}
