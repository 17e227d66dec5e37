//! The first reading: how much there is of each kind.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;
use kymo_trace::{NameId, Result, Thread, Trace};

use super::rows::Rows;
use super::vocabulary::{Vocabulary, Word};
use super::walk::{Gatherer, Level, Observer, walk};

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub readings: usize,
    pub threads: usize,
}

/// Spans and instants count only on threads that have a row to themselves.
pub struct Survey {
    /// By the number of bits in their length.
    spans: [usize; u64::BITS as usize + 1],
    pub instants: usize,
    pub threads_with_instants: usize,
    pub counters: HashMap<NameId, Usage>,
}

impl Default for Survey {
    fn default() -> Self {
        Self { spans: [0; _], instants: 0, threads_with_instants: 0, counters: HashMap::default() }
    }
}

impl Survey {
    pub fn of(trace: &Trace, vocabulary: &Vocabulary<'_>, rows: &Rows) -> Result<Self> {
        let surveyor = Surveyor { rows, all: Mutex::default() };
        walk(trace, vocabulary, &surveyor)?;
        Ok(surveyor.all.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    /// A length that at most `most` spans reach. It is 0 if there are no more than that in all.
    pub fn shortest(&self, most: usize) -> u64 {
        let mut longer = 0;
        let too_many = self.spans.iter().rposition(|spans| {
            longer += spans;
            longer > most
        });
        too_many.map_or(0, |bits| 1u64.checked_shl(bits as u32).unwrap_or(u64::MAX))
    }
}

impl Observer for Survey {
    #[inline]
    fn span(&mut self, _: Level, _: Word, time: Range<u64>, _: bool) {
        self.spans[(u64::BITS - (time.end - time.start).leading_zeros()) as usize] += 1;
    }

    #[inline]
    fn stay(&mut self, _: Word, _: Range<u64>) {}

    fn instant(&mut self, _: Word, _: u64) {
        self.instants += 1;
    }

    fn reading(&mut self, counter: NameId, _: u64, _: f64) {
        self.counters.entry(counter).or_default().readings += 1;
    }
}

struct Surveyor<'a> {
    rows: &'a Rows,
    all: Mutex<Survey>,
}

impl Gatherer for Surveyor<'_> {
    type Observer = Survey;

    fn start(&self, _: &Thread) -> Survey {
        Survey::default()
    }

    fn finish(&self, thread: &Thread, own: Survey) {
        let mut all = self.all.lock().unwrap_or_else(PoisonError::into_inner);
        if self.rows.is_alone(thread.index) {
            all.spans.iter_mut().zip(own.spans).for_each(|(spans, more)| *spans += more);
            all.instants += own.instants;
            all.threads_with_instants += usize::from(own.instants > 0);
        }
        for (counter, Usage { readings, .. }) in own.counters {
            let usage = all.counters.entry(counter).or_default();
            *usage = Usage { readings: usage.readings + readings, threads: usage.threads + 1 };
        }
    }
}
