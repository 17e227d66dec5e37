//! Which part of a trace a cut keeps.

use std::cmp::Ordering;
use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

/// A stretch of time with both of its ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub from: u64,
    pub to: u64,
}

impl Window {
    pub fn length(self) -> u64 {
        self.to - self.from
    }

    /// What a time becomes in the cut. One outside becomes the nearest edge.
    #[inline]
    pub fn shift(self, time: u64) -> u64 {
        time.clamp(self.from, self.to) - self.from
    }

    #[inline]
    pub fn holds(self, start: u64, end: u64) -> bool {
        self.from <= start && end <= self.to
    }

    /// Whether an interval comes before the window, is in the cut at least in part, or comes after.
    /// One that only touches an edge from outside is not in it.
    #[inline]
    pub fn place(self, start: u64, end: u64) -> Ordering {
        match () {
            () if self.holds(start, end) => Ordering::Equal,
            () if end <= self.from => Ordering::Less,
            () if start >= self.to => Ordering::Greater,
            () => Ordering::Equal,
        }
    }
}

/// Task numbers, as rising spans that don't touch, each with how many tasks come before it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ranks(Vec<(RangeInclusive<u32>, u32)>);

impl Ranks {
    pub fn last(&self) -> u32 {
        self.0.last().map_or(0, |(span, _)| *span.end())
    }

    /// How many of them are less than `task`.
    pub fn count_below(&self, task: u32) -> u32 {
        let started = &self.0[..self.0.partition_point(|(span, _)| *span.start() < task)];
        started.last().map_or(0, |(span, before)| before + (task - 1).min(*span.end()) - span.start() + 1)
    }

    fn contains(&self, task: u32) -> bool {
        self.0.get(self.0.partition_point(|(span, _)| *span.end() < task)).is_some_and(|(span, _)| span.contains(&task))
    }
}

impl FromStr for Ranks {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let span = |part: &str| {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            match [first, last].map(|number| number.trim().parse::<u32>()) {
                [Ok(first), Ok(last)] if first <= last => Ok((first, last)),
                _ => Err(format!("{part:?} is neither a rank nor a rising range; a list looks like 0,2-5")),
            }
        };
        let mut listed = text.split(',').map(span).collect::<Result<Vec<_>, _>>()?;
        listed.sort_unstable();
        let mut spans: Vec<(RangeInclusive<u32>, u32)> = Vec::new();
        for (first, last) in listed {
            match spans.last_mut() {
                Some((span, _)) if first <= span.end().saturating_add(1) => {
                    *span = *span.start()..=last.max(*span.end())
                }
                previous => {
                    let before = previous.map_or(0, |(span, before)| *before + span.end() - span.start() + 1);
                    spans.push((first..=last, before));
                }
            }
        }
        Ok(Self(spans))
    }
}

impl fmt::Display for Ranks {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let span = |(span, _): &(RangeInclusive<u32>, u32)| match (span.start(), span.end()) {
            (first, last) if first == last => first.to_string(),
            (first, last) => format!("{first}-{last}"),
        };
        out.write_str(&self.0.iter().map(span).collect::<Vec<_>>().join(","))
    }
}

#[derive(Clone, Debug)]
pub struct Selection {
    pub window: Window,
    /// Whether the window is the one between the trace's own on and off marks, and nothing else.
    pub is_marked: bool,
    pub ranks: Option<Ranks>,
}

impl Selection {
    /// A task's number in the cut, if it is chosen. They are numbered anew, so that the cut is a whole job.
    #[inline]
    pub fn task(&self, task: u32) -> Option<u32> {
        self.ranks.as_ref().map_or(Some(task), |ranks| ranks.contains(task).then(|| ranks.count_below(task)))
    }

    /// How many of the first `tasks` tasks are chosen.
    pub fn count(&self, tasks: u32) -> u32 {
        self.ranks.as_ref().map_or(tasks, |ranks| ranks.count_below(tasks))
    }
}

impl fmt::Display for Selection {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "from {} ns to {} ns", self.window.from, self.window.to)?;
        self.ranks.as_ref().map_or(Ok(()), |ranks| write!(out, " of ranks {ranks}, numbered anew from 0"))
    }
}
