//! Counters over time: every reading, or their range and mean in steps; for each thread, or for all together.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;
use kymo_trace::{Format, NameId, Thread, Trace};
use serde::Serialize;

use super::Budget;
use super::rows::describe;
use super::steps::split;
use super::survey::{Survey, Usage};
use super::vocabulary::clipped;

const MOST_COUNTERS: usize = 48;
/// More threads than this share one line.
const MOST_LINES: usize = 8;
/// Of all counters together, and of a line in steps.
const MOST_POINTS: usize = 100_000;
const MOST_STEPS: usize = 2000;
const NS_PER_SECOND: f64 = 1e9;

#[derive(Serialize)]
pub struct Counter<'a> {
    pub name: Cow<'a, str>,
    /// Whether readings count what happened since the one before. They are then given per second.
    pub is_rate: bool,
    /// 0 if every reading is there.
    pub step_ns: u64,
    pub threads: usize,
    pub lines: Vec<Line>,
}

#[derive(Serialize)]
pub struct Line {
    /// `None` for all threads together.
    pub task: Option<u32>,
    pub label: String,
    /// From when each value holds, and until when the last one does.
    pub times: Vec<u64>,
    pub end: u64,
    pub values: Vec<f64>,
    /// Only in steps.
    pub lows: Vec<f64>,
    pub highs: Vec<f64>,
}

#[derive(Clone, Copy)]
struct Plan {
    is_rate: bool,
    is_together: bool,
    step: u64,
    threads: usize,
}

/// Values that fell together. Their mean is `sum / weight`.
#[derive(Clone, Copy)]
struct Point {
    time: u64,
    sum: f64,
    weight: f64,
    low: f64,
    high: f64,
}

impl Point {
    fn new(time: u64, value: f64, weight: f64) -> Self {
        Self { time, sum: value * weight, weight, low: value, high: value }
    }

    fn add(&mut self, other: Self) {
        (self.sum, self.weight) = (self.sum + other.sum, self.weight + other.weight);
        (self.low, self.high) = (self.low.min(other.low), self.high.max(other.high));
    }
}

/// One counter on one thread, or on all.
#[derive(Default)]
struct Series {
    points: Vec<Point>,
    end: u64,
    /// What was counted in no time, and goes to the next interval.
    carried: f64,
}

impl Series {
    fn push(&mut self, point: Point, step: u64) {
        match self.points.last_mut().filter(|last| step > 0 && last.time == point.time) {
            Some(last) => last.add(point),
            None => self.points.push(point),
        }
    }

    fn add_count(&mut self, time: u64, count: f64, step: u64) {
        self.carried += count;
        if time <= self.end {
            return;
        }
        let rate = std::mem::take(&mut self.carried) * NS_PER_SECOND / (time - self.end) as f64;
        match step {
            0 => self.push(Point::new(self.end, rate, 1.0), step),
            _ => split(self.end..time, step)
                .for_each(|(index, part)| self.push(Point::new(index as u64 * step, rate, part as f64), step)),
        }
        self.end = time;
    }
}

/// Those of one thread.
pub struct Readings<'a> {
    plans: &'a HashMap<NameId, Plan>,
    start: u64,
    series: HashMap<NameId, Series>,
}

impl Readings<'_> {
    pub fn add(&mut self, counter: NameId, time: u64, value: f64) {
        let Some(&Plan { is_rate, step, .. }) = self.plans.get(&counter) else { return };
        let series = self.series.entry(counter).or_insert_with(|| Series { end: self.start, ..Series::default() });
        match is_rate {
            true => series.add_count(time, value, step),
            false => series.push(Point::new(time - time.checked_rem(step).unwrap_or(0), value, 1.0), step),
        }
    }
}

/// By thread, or under `None` for all together: the points by time, and the end.
type Gathered = BTreeMap<Option<usize>, (BTreeMap<(u64, usize), Point>, u64)>;

pub struct Counters {
    plans: HashMap<NameId, Plan>,
    gathered: Mutex<BTreeMap<NameId, Gathered>>,
}

impl Counters {
    /// Those with the most readings are kept.
    pub fn new(trace: &Trace, survey: &Survey, duration: u64, budget: Budget) -> Self {
        let mut chosen: Vec<_> = survey.counters.iter().map(|(&counter, &usage)| (counter, usage)).collect();
        chosen.sort_unstable_by_key(|(counter, usage)| (Reverse(usage.readings), *counter));
        chosen.truncate(budget.of(MOST_COUNTERS));
        // The smallest come first, and leave to the others what they don't need.
        let (mut left, mut plans) = (budget.of(MOST_POINTS), HashMap::default());
        while let Some((counter, Usage { readings, threads })) = chosen.pop() {
            let (room, is_together) = (left / (chosen.len() + 1), threads > MOST_LINES);
            let lines = if is_together { 1 } else { threads };
            let steps = (room / lines).clamp(1, MOST_STEPS);
            let is_exact = !is_together && readings <= room;
            left = left.saturating_sub(if is_exact { readings } else { steps * lines });
            let is_rate = trace.format == Format::Paraver || trace.names[counter as usize].is_metric();
            let step = if is_exact { 0 } else { duration.div_ceil(steps as u64) };
            plans.insert(counter, Plan { is_rate, is_together, step, threads });
        }
        Self { plans, gathered: Mutex::default() }
    }

    pub fn start(&self, thread: &Thread) -> Readings<'_> {
        Readings { plans: &self.plans, start: thread.start, series: HashMap::default() }
    }

    pub fn finish(&self, thread: &Thread, readings: Readings<'_>) {
        for (counter, series) in readings.series {
            let Plan { is_rate, is_together, step, .. } = self.plans[&counter];
            let mut gathered = self.gathered.lock().unwrap_or_else(PoisonError::into_inner);
            let line = gathered.entry(counter).or_default().entry((!is_together).then_some(thread.index));
            let (points, end) = line.or_default();
            *end = (*end).max(if is_rate { series.end } else { thread.end });
            for (order, point) in series.points.into_iter().enumerate() {
                // The rate of a very short interval is noise, so only a step's mean counts.
                let point = if is_rate { Point::new(point.time, point.sum / point.weight, 1.0) } else { point };
                let key = (point.time, if step == 0 { order } else { 0 });
                points.entry(key).and_modify(|all| all.add(point)).or_insert(point);
            }
        }
    }

    pub fn into_list(self, trace: &Trace) -> Vec<Counter<'_>> {
        let counter = |(counter, gathered): (NameId, Gathered)| {
            let Plan { is_rate, step, threads, .. } = self.plans[&counter];
            let line = |(thread, (points, end)): (Option<usize>, (BTreeMap<_, Point>, u64))| {
                let ranges = || points.values().filter(|_| step > 0);
                let mean = |point: &Point| point.sum / point.weight;
                Line {
                    task: thread.map(|thread| trace.threads[thread].task),
                    label: thread.map(|thread| describe(trace, &(thread..thread + 1))).unwrap_or_default(),
                    times: points.values().map(|point| point.time).collect(),
                    end,
                    values: points
                        .values()
                        .map(mean)
                        .map(if is_rate || step > 0 { rounded } else { |own| own })
                        .collect(),
                    lows: ranges().map(|point| rounded(point.low)).collect(),
                    highs: ranges().map(|point| rounded(point.high)).collect(),
                }
            };
            let name = clipped(&trace.names[counter as usize].text);
            Counter { name, is_rate, step_ns: step, threads, lines: gathered.into_iter().map(line).collect() }
        };
        self.gathered.into_inner().unwrap_or_else(PoisonError::into_inner).into_iter().map(counter).collect()
    }
}

/// To five digits, as more would only take room.
fn rounded(value: f64) -> f64 {
    format!("{value:.4e}").parse().unwrap_or(value)
}
