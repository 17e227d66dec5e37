//! Paraver's timelines of one thread, all computed together, burst by burst.

use std::collections::VecDeque;

use kymo_trace::Result;
use kymo_trace::paraver::numbers::state;
use kymo_trace::paraver::{Entries, Records};

use super::Gapless;
use super::configuration::{Compose, OfEvents, OfState, Operation, Source, Window};

/// The events that pass a filter, one at a time.
struct Selected<'a> {
    lines: Entries<'a>,
    kinds: Option<&'a [u32]>,
    /// For each of `kinds`, whether it has come.
    seen: Vec<bool>,
    /// The rest of the present line.
    pending: VecDeque<(u64, i64)>,
}

impl Selected<'_> {
    fn take(&mut self) -> Result<Option<(u64, i64)>> {
        while self.pending.is_empty() {
            let Some(line) = self.lines.take()? else { break };
            for (kind, value) in line.pairs {
                match self.kinds.map(|kinds| kinds.binary_search(kind)) {
                    Some(Err(_)) => continue,
                    Some(Ok(place)) => self.seen[place] = true,
                    None => {}
                }
                self.pending.push_back((line.time, *value));
            }
        }
        Ok(self.pending.pop_front())
    }
}

enum Feed<'a> {
    States(&'a OfState, Gapless<'a>),
    /// With the value of the event at which the present burst ends.
    Events(OfEvents, Selected<'a>, i64),
    Composed(Operation, [(usize, f64); 2]),
}

#[derive(Clone, Copy, Default)]
pub struct Burst {
    end: u64,
    pub value: f64,
}

struct Timeline<'a> {
    feed: Feed<'a>,
    unit: f64,
    compose: Vec<(Compose, Vec<f64>)>,
}

impl<'a> Timeline<'a> {
    fn new(records: &'a Records, thread: usize, window: &'a Window) -> Self {
        let feed = match &window.source {
            Source::States(function) => Feed::States(function, Gapless::new(records, thread)),
            Source::Events(function, kinds) => {
                let (lines, seen) = (records.lines(thread), vec![false; kinds.as_ref().map_or(0, Vec::len)]);
                Feed::Events(*function, Selected { lines, kinds: kinds.as_deref(), seen, pending: VecDeque::new() }, 0)
            }
            Source::Composed(operation, parts) => Feed::Composed(*operation, *parts),
        };
        Self { feed, unit: window.unit, compose: window.compose.iter().map(|own| (*own, Vec::new())).collect() }
    }

    /// The burst that starts `now`. The earlier timelines have theirs in `bursts`.
    fn next(&mut self, now: u64, bursts: &[Burst]) -> Result<Burst> {
        let (end, mut value) = match &mut self.feed {
            Feed::States(function, states) => {
                let (time, own) = states.take()?.unwrap_or((now..u64::MAX, state::IDLE));
                let counts = match function {
                    OfState::AsIs => true,
                    OfState::Useful => own == state::RUNNING,
                    OfState::Given(given) => given.contains(&own.into()),
                };
                (time.end, if counts { own.into() } else { 0.0 })
            }
            Feed::Events(function, events, upcoming) => {
                let next = events.take()?;
                let (end, value) = next.unwrap_or((u64::MAX, 0));
                let last = std::mem::replace(upcoming, value);
                let length = next.map_or(0.0, |_| (end - now) as f64 / self.unit);
                let value = match *function {
                    OfEvents::Last => last as f64,
                    OfEvents::Next => value as f64,
                    OfEvents::Interval => length,
                    OfEvents::Rate(factor) if length > 0.0 => value as f64 * factor / length,
                    OfEvents::Rate(_) => 0.0,
                };
                (end, value)
            }
            Feed::Composed(operation, parts) => {
                let [one, other] = parts.map(|(part, factor)| bursts[part].value * factor);
                let value = if *operation == Operation::Product { one * other } else { one - other };
                (bursts[parts[0].0].end.min(bursts[parts[1].0].end), value)
            }
        };
        for (compose, stack) in &mut self.compose {
            value = match compose {
                Compose::Sign => f64::from(value != 0.0),
                Compose::Stacked => {
                    if value == 0.0 {
                        _ = stack.pop()
                    } else {
                        stack.push(value)
                    };
                    stack.last().copied().unwrap_or(0.0)
                }
            };
        }
        Ok(Burst { end, value })
    }
}

/// Visits each stretch in which no window starts a burst, with its length and every window's burst. Two events at
/// one time have no stretch between them, as in paramedir. Returns the filters' types that the thread has.
pub fn walk(
    records: &Records,
    thread: usize,
    windows: &[Window],
    mut visit: impl FnMut(u64, &[Burst]) -> Result<()>,
) -> Result<Vec<u32>> {
    let mut timelines = Vec::from_iter(windows.iter().map(|window| Timeline::new(records, thread, window)));
    let (mut bursts, mut now) = (vec![Burst::default(); windows.len()], 0);
    while now < records.header.duration {
        let mut end = records.header.duration;
        for (place, timeline) in timelines.iter_mut().enumerate() {
            if bursts[place].end <= now {
                bursts[place] = timeline.next(now, &bursts)?;
            }
            end = end.min(bursts[place].end);
        }
        if end > now {
            visit(end - std::mem::replace(&mut now, end), &bursts)?;
        }
    }
    let mut seen = Vec::new();
    for timeline in timelines {
        if let Feed::Events(_, mut events, _) = timeline.feed {
            while events.take()?.is_some() {}
            let kinds = events.kinds.into_iter().flatten().zip(events.seen);
            seen.extend(kinds.filter(|(_, is_seen)| *is_seen).map(|(kind, _)| kind));
        }
    }
    Ok(seen)
}
