//! The second reading: each row's regions and instants, and steps in place of the regions that are left out.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use kymo_trace::{NameId, Result, Thread, Trace};
use serde::Serialize;

use super::Budget;
use super::counters::{Counter, Counters, Readings};
use super::messages::Messages;
use super::rows::{Rows, describe};
use super::steps::{Mix, Mixer};
use super::survey::Survey;
use super::vocabulary::{Vocabulary, Word};
use super::walk::{Gatherer, Level, Observer, life, walk};

const MOST_ROWS: usize = 8192;
/// Of a trace that is shown exactly, and of one that needs steps too.
const MOST_SPANS: usize = 600_000;
const MOST_SPANS_BESIDE_STEPS: usize = 150_000;
/// In all rows together, and in one.
const MOST_CELLS: usize = 800_000;
const MOST_STEPS: usize = 1 << 15;
/// Each thread of a shared row fills steps of its own first, so very many get fewer.
const THREADS_PER_ROW: usize = 16;
const MOST_INSTANTS: usize = 100_000;

#[derive(Serialize)]
pub struct Timeline<'a> {
    pub rows: Vec<Row>,
    /// Shorter regions are only in the steps.
    pub shortest_ns: u64,
    pub step_ns: u64,
    /// An instant is left out if it follows the last one of its row more closely.
    pub instant_spacing_ns: u64,
    pub messages: Messages,
    pub counters: Vec<Counter<'a>>,
    pub omitted_counters: usize,
}

#[derive(Serialize)]
pub struct Row {
    /// The first and the last.
    pub tasks: [u32; 2],
    pub label: String,
    pub threads: usize,
    pub life: [u64; 2],
    #[serde(flatten)]
    pub marks: Marks,
    /// Only if it lacks regions. See [`Mix::write`].
    pub steps: Option<Vec<u32>>,
}

#[derive(Default, Serialize)]
pub struct Marks {
    /// From the outermost.
    pub levels: Vec<Track>,
    pub lanes: Vec<Track>,
    /// Spans of no length.
    pub instants: Track,
}

/// Spans that don't overlap.
#[derive(Default, Serialize)]
pub struct Track {
    /// From the end of the one before.
    pub gaps: Vec<u64>,
    pub lengths: Vec<u64>,
    pub words: Vec<Word>,
    /// The indices of those whose end was not recorded.
    pub cut: Vec<usize>,
    #[serde(skip)]
    end: u64,
}

impl Track {
    fn push(&mut self, word: Word, time: Range<u64>, is_cut: bool) {
        self.cut.extend(is_cut.then_some(self.words.len()));
        self.gaps.push(time.start.saturating_sub(self.end));
        self.lengths.push(time.end - time.start);
        self.words.push(word);
        self.end = time.end;
    }
}

#[derive(Clone, Copy)]
struct Sieve {
    shortest: u64,
    instant_spacing: u64,
}

struct Drawing<'a> {
    /// `None` on a shared row.
    sieve: Option<Sieve>,
    marks: Marks,
    is_exact: bool,
    next_instant: u64,
    mixer: Option<Mixer>,
    readings: Readings<'a>,
}

impl Observer for Drawing<'_> {
    #[inline]
    fn span(&mut self, level: Level, word: Word, time: Range<u64>, is_cut: bool) {
        if self.sieve.is_none_or(|sieve| time.end - time.start < sieve.shortest) {
            self.is_exact = false;
            return;
        }
        let (tracks, index) = match level {
            Level::Nested(depth) => (&mut self.marks.levels, depth),
            Level::Lane(lane) => (&mut self.marks.lanes, lane),
        };
        tracks.resize_with(tracks.len().max(index + 1), Track::default);
        tracks[index].push(word, time, is_cut);
    }

    #[inline]
    fn stay(&mut self, word: Word, time: Range<u64>) {
        if let Some(mixer) = &mut self.mixer {
            mixer.add(word, time);
        }
    }

    fn instant(&mut self, word: Word, time: u64) {
        if let Some(sieve) = self.sieve.filter(|_| time >= self.next_instant) {
            self.marks.instants.push(word, time..time, false);
            self.next_instant = time.saturating_add(sieve.instant_spacing);
        }
    }

    fn reading(&mut self, counter: NameId, time: u64, value: f64) {
        self.readings.add(counter, time, value);
    }
}

struct Draughtsman<'a> {
    rows: &'a Rows,
    sieve: Sieve,
    step: u64,
    counters: &'a Counters,
    /// By row.
    drawn: Vec<Mutex<(Marks, Option<Vec<Mix>>)>>,
}

impl<'a> Gatherer for Draughtsman<'a> {
    type Observer = Drawing<'a>;

    fn start(&self, thread: &Thread) -> Drawing<'a> {
        let is_alone = self.rows.is_alone(thread.index);
        Drawing {
            sieve: is_alone.then_some(self.sieve),
            marks: Marks::default(),
            is_exact: is_alone,
            next_instant: 0,
            mixer: (!is_alone || self.sieve.shortest > 0).then(|| Mixer::new(self.step)),
            readings: self.counters.start(thread),
        }
    }

    fn finish(&self, thread: &Thread, drawing: Drawing<'a>) {
        self.counters.finish(thread, drawing.readings);
        let mut row = self.drawn[self.rows.of_thread(thread.index)].lock().unwrap_or_else(PoisonError::into_inner);
        row.0 = drawing.marks;
        if let Some(mixer) = drawing.mixer.filter(|_| !drawing.is_exact) {
            let steps = row.1.get_or_insert_default();
            for (index, mix) in mixer.finish() {
                steps.resize(steps.len().max(index + 1), Mix::default());
                steps[index].add(&mix);
            }
        }
    }
}

impl<'a> Timeline<'a> {
    pub fn of(trace: &'a Trace, vocabulary: &Vocabulary<'_>, budget: Budget) -> Result<Self> {
        let rows = Rows::of(trace, budget.of(MOST_ROWS));
        let survey = Survey::of(trace, vocabulary, &rows)?;
        let duration = trace.threads.iter().fold(trace.duration, |end, thread| end.max(thread.end)).max(1);
        let shortest = match survey.shortest(budget.of(MOST_SPANS)) {
            0 => 0,
            _ => survey.shortest(budget.of(MOST_SPANS_BESIDE_STEPS)),
        };
        let instant_spacing = match budget.of(MOST_INSTANTS) {
            most if survey.instants <= most => 0,
            most => duration.div_ceil((most / survey.threads_with_instants).max(1) as u64),
        };
        let sharers = rows.threads.len().max(trace.threads.len() / THREADS_PER_ROW).max(1);
        let step = duration.div_ceil((budget.of(MOST_CELLS) / sharers).clamp(1, MOST_STEPS) as u64);

        let counters = Counters::new(trace, &survey, duration, budget);
        let drawn = rows.threads.iter().map(|_| Mutex::default()).collect();
        let sieve = Sieve { shortest, instant_spacing };
        let draughtsman = Draughtsman { rows: &rows, sieve, step, counters: &counters, drawn };
        walk(trace, vocabulary, &draughtsman)?;

        let drawn = draughtsman.drawn.into_iter().map(|row| row.into_inner().unwrap_or_else(PoisonError::into_inner));
        let finished = rows.threads.iter().zip(drawn).map(|(threads, drawn)| Row::of(trace, threads, drawn, step));
        let (finished, counters) = (finished.collect(), counters.into_list(trace));
        Ok(Self {
            rows: finished,
            shortest_ns: shortest,
            step_ns: step,
            instant_spacing_ns: instant_spacing,
            messages: Messages::of(trace, &rows, budget)?,
            omitted_counters: survey.counters.len() - counters.len(),
            counters,
        })
    }
}

impl Row {
    fn of(trace: &Trace, members: &Range<usize>, (marks, mixes): (Marks, Option<Vec<Mix>>), step: u64) -> Self {
        let threads = &trace.threads[members.clone()];
        let lives = threads.iter().map(|thread| life(trace, thread));
        let steps = mixes.map(|mixes| {
            let mut steps = Vec::new();
            mixes.iter().for_each(|mix| mix.write(step, &mut steps));
            steps
        });
        Self {
            tasks: [threads[0].task, threads[threads.len() - 1].task],
            label: describe(trace, members),
            threads: threads.len(),
            life: lives.fold([u64::MAX, 0], |[start, end], life| [start.min(life.start), end.max(life.end)]),
            marks,
            steps,
        }
    }
}
