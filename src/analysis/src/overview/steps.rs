//! Cuts time into equal steps, and says for each which regions filled it.

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::HashMap;

use super::vocabulary::{OTHER, Word};

/// How many regions a step names. The rest of its time is [`OTHER`].
const NAMED: usize = 4;
/// Shares are percentages.
const WHOLE: u128 = 100;

/// The parts of `time` in each step, with that step's index.
pub fn split(time: Range<u64>, step: u64) -> impl Iterator<Item = (usize, u64)> {
    let part = move |index: u64| (index as usize, time.end.min((index + 1) * step) - time.start.max(index * step));
    (time.start / step..time.end.div_ceil(step)).map(part)
}

#[derive(Clone, Copy, Default)]
pub struct Mix {
    /// By falling time.
    words: [Word; NAMED],
    times: [u64; NAMED],
    total: u64,
}

impl Mix {
    fn of(parts: &mut [(Word, u64)], total: u64) -> Self {
        parts.sort_unstable_by_key(|&(word, time)| (Reverse(time), word));
        let mut mix = Self { total, ..Self::default() };
        for (place, part) in parts.iter().filter(|(word, _)| *word != OTHER).take(NAMED).enumerate() {
            (mix.words[place], mix.times[place]) = *part;
        }
        mix
    }

    fn parts(&self) -> impl Iterator<Item = (Word, u64)> {
        self.words.into_iter().zip(self.times).filter(|(_, time)| *time > 0)
    }

    /// Adds another thread's.
    pub fn add(&mut self, other: &Self) {
        let (mut parts, mut count) = ([(OTHER, 0u64); 2 * NAMED], 0);
        for (word, time) in self.parts().chain(other.parts()) {
            let place = parts[..count].iter().position(|part| part.0 == word).unwrap_or(count);
            (parts[place], count) = ((word, parts[place].1.saturating_add(time)), count.max(place + 1));
        }
        *self = Self::of(&mut parts[..count], self.total.saturating_add(other.total));
    }

    /// The number of pairs, and then each word with its share: of the step, or of all time if threads had more.
    pub fn write(&self, step: u64, out: &mut Vec<u32>) {
        let (first, whole) = (out.len(), u128::from(self.total.max(step)));
        out.push(0);
        // Rounding the running sum makes the shares add up.
        let (mut sum, mut given) = (0u64, 0);
        for (word, time) in self.parts().chain([(OTHER, u64::MAX)]) {
            sum = sum.saturating_add(time).min(self.total);
            let reached = ((u128::from(sum) * WHOLE + whole / 2) / whole) as u32;
            if reached > given {
                out.extend([word, reached - given]);
                (out[first], given) = (out[first] + 1, reached);
            }
        }
    }
}

/// Sums the stays of one thread.
pub struct Mixer {
    step: u64,
    /// The step that `sums` are of, and its end.
    index: usize,
    end: u64,
    sums: HashMap<Word, u64>,
    parts: Vec<(Word, u64)>,
    done: Vec<(usize, Mix)>,
}

impl Mixer {
    pub fn new(step: u64) -> Self {
        Self { step, index: 0, end: step, sums: HashMap::default(), parts: Vec::new(), done: Vec::new() }
    }

    #[inline]
    pub fn add(&mut self, word: Word, time: Range<u64>) {
        match time.end <= self.end {
            true => *self.sums.entry(word).or_default() += time.end - time.start,
            false => self.add_across(word, time),
        }
    }

    #[cold]
    fn add_across(&mut self, word: Word, time: Range<u64>) {
        for (index, part) in split(time, self.step) {
            if index != self.index {
                self.close();
                (self.index, self.end) = (index, (index as u64 + 1) * self.step);
            }
            *self.sums.entry(word).or_default() += part;
        }
    }

    fn close(&mut self) {
        self.parts.clear();
        self.parts.extend(self.sums.drain());
        let total = self.parts.iter().map(|(_, time)| time).sum();
        self.done.extend((total > 0).then(|| (self.index, Mix::of(&mut self.parts, total))));
    }

    pub fn finish(mut self) -> Vec<(usize, Mix)> {
        self.close();
        self.done
    }
}
