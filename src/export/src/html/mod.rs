//! A report or a comparison as one HTML file, which needs no server and no network. See `docs/page.md`.
//!
//! The file has a style sheet, a script, and blocks of data from which the script builds all that is seen.

mod block;
mod chop;
mod document;
mod efficiency;
mod run;

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use kymo_analysis::compare::Comparison;
use kymo_analysis::overview::vocabulary::clipped;
use kymo_trace::{At, Error, Result, Trace, has_extension};
use serde_json::json;

use self::block::{Block, bounded};
use self::efficiency::Series;
use self::run::Run;
use crate::compare;
use crate::draft::Drafts;

pub const MOST_RUNS: usize = 64;
/// Of the 10 MB, what the runs may take, and what the list of them may. The rest is for the script.
const ROOM_FOR_RUNS: usize = 9_500_000;
const ROOM_FOR_CONTENTS: usize = 300_000;
const MOST_CHANGES: usize = 50_000;
const MOST_REMARKS: usize = 1000;
const DOCTYPE: &str = "<!DOCTYPE html>";
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Refuses, before any work is done, a file that can't be written or that holds something else than a page.
///
/// In `--html *.prv` the first trace takes the place of the forgotten FILE, and must not be lost.
pub fn check_output(output: &Path) -> Result<()> {
    Drafts::apart_from(&[]).add(output)?;
    let mut start = Vec::new();
    let _ = File::open(output).and_then(|file| file.take(DOCTYPE.len() as u64).read_to_end(&mut start));
    let is_named_as_page = ["html", "htm"].iter().any(|extension| has_extension(output, extension));
    match is_named_as_page || DOCTYPE.as_bytes().starts_with(&start) {
        true => Ok(()),
        false => Err(Error::new(output, "it exists and is not a page; --html takes the file to write")),
    }
}

fn write(blocks: &[&Block], preview: &str, output: &Path) -> Result<()> {
    let mut drafts = Drafts::apart_from(&[]);
    drafts.add(output)?.0.write_all(document::html(blocks, preview).as_bytes()).at(output)?;
    drafts.commit()
}

struct Packed {
    /// Ranks and threads.
    size: (u32, usize),
    title: String,
    preview: String,
    block: Block,
}

/// Takes one trace after another, so that only one is open at a time.
pub struct Report<'a> {
    output: &'a Path,
    expected: usize,
    runs: Vec<Packed>,
    series: Series,
}

impl<'a> Report<'a> {
    /// The `traces`, at most [`MOST_RUNS`], share the page's room.
    pub fn new(output: &'a Path, traces: usize) -> Result<Self> {
        check_output(output).map(|()| Self { output, expected: traces, runs: Vec::new(), series: Series::default() })
    }

    pub fn add(&mut self, trace: &Trace) -> Result<()> {
        // This refuses an output that is a part of the trace.
        Drafts::new(trace).add(self.output)?;
        let used: usize = self.runs.iter().map(|run| run.block.0.len()).sum();
        let room = (ROOM_FOR_RUNS - used) / self.expected.saturating_sub(self.runs.len()).max(1);
        let run = Run::of(trace)?;
        self.runs.push(Packed {
            size: (trace.ranks, trace.threads.len()),
            title: clipped(&trace.path.to_string_lossy()).into(),
            preview: run.preview(),
            block: run.into_block(room, self.output)?,
        });
        self.series.add(trace, self.expected > 1);
        Ok(())
    }

    pub fn write(mut self) -> Result<()> {
        self.runs.sort_by(|one, other| (one.size, &one.title).cmp(&(other.size, &other.title)));
        let titles: Vec<_> = self.runs.iter().map(|run| &run.title).collect();
        let efficiency = self.series.into_table();
        let contents = Block::within(ROOM_FOR_CONTENTS, self.output, |budget| {
            let efficiency = bounded(efficiency.clone(), budget.of(MOST_REMARKS).max(MOST_RUNS));
            Ok(json!({"version": VERSION, "runs": titles, "efficiency": efficiency}))
        })?;
        let blocks: Vec<_> = [&contents].into_iter().chain(self.runs.iter().map(|run| &run.block)).collect();
        write(&blocks, self.runs.last().map_or("", |largest| &largest.preview), self.output)
    }
}

/// [`check_output`] should have come before the comparison was made.
pub fn write_comparison(comparison: &Comparison, output: &Path) -> Result<()> {
    let verdict = compare::verdict(comparison, compare::plain);
    let block = Block::within(ROOM_FOR_RUNS, output, |budget| {
        // Intervals are lists of two.
        let comparison = bounded(json!(comparison), budget.of(MOST_CHANGES).max(2));
        Ok(json!({"version": VERSION, "verdict": verdict.as_deref().map(clipped), "comparison": comparison}))
    })?;
    write(&[&block], &compare::table(comparison), output)
}
