//! A comparison, for a terminal and for a pull request.

use kymo_analysis::compare::{Change, Comparison, Status, Workload};
use kymo_analysis::words::{columns, count, duration, growth, list, one_line};

/// Of each workload. All that fail are shown in any case.
const MOST_ROWS: usize = 30;
const HEADER: [&str; 7] = ["", "before", "after", "change", "by", "interval", "calls"];

fn time(ns: i64) -> String {
    duration(ns.unsigned_abs())
}

fn cells(change: &Change) -> [String; HEADER.len()] {
    let status = match change.status {
        Status::Slower if change.fails => "SLOWER",
        Status::Slower => "slower",
        Status::Faster => "faster",
        Status::New => "new",
        Status::Gone => "gone",
        Status::Same => "same",
    };
    let calls = match (change.calls_before, change.calls_after) {
        (before, after) if before == after => before.to_string(),
        (before, after) => format!("{before} to {after}"),
    };
    [
        status.into(),
        time(change.before_ns),
        time(change.after_ns),
        format!("{}{}", if change.change_ns < 0 { '-' } else { '+' }, time(change.change_ns)),
        change.change.map_or("-".into(), growth),
        change.interval.map_or("-".into(), |[least, most]| format!("{} to {}", growth(least), growth(most))),
        calls,
    ]
}

/// What is shown of one workload.
struct Section<'a> {
    title: String,
    rows: Vec<&'a Change>,
    /// A sentence on the other regions.
    rest: String,
}

impl<'a> Section<'a> {
    /// `quote` keeps a user's text from being taken for anything else.
    fn of(comparison: &'a Comparison, workload: &'a Workload, quote: fn(&str) -> String) -> Self {
        let own = comparison.regions.iter().filter(|change| change.workload == workload.name);
        let (same, changed): (Vec<_>, Vec<_>) = own.partition(|change| change.status == Status::Same);
        let shown = changed.iter().enumerate().filter(|(place, change)| *place < MOST_ROWS || change.fails);
        let shown: Vec<_> = shown.map(|(_, change)| *change).collect();
        let others = [(changed.len() - shown.len(), "changed by less"), (same.len(), "did not change beyond noise")];
        let others = others.into_iter().filter(|(regions, _)| *regions > 0);
        let name = if workload.name.is_empty() { String::new() } else { format!("{}: ", quote(&workload.name)) };
        let (before, after) = (count(workload.runs_before as u64, "run"), workload.runs_after);
        Self {
            title: format!("{name}{before} before and {after} after, by {} time", workload.time),
            rows: workload.whole_run.iter().chain(shown).collect(),
            rest: others.map(|(regions, what)| format!("{} {what}.\n", count(regions as u64, "region"))).collect(),
        }
    }
}

/// A sentence on whether the comparison is within its limit, if it has one.
pub fn verdict(comparison: &Comparison, quote: fn(&str) -> String) -> Option<String> {
    let limit = format!("{}%", (comparison.fail_over? * 1e8).round() / 1e6);
    let described =
        |change: &Change| format!("{} ({})", quote(&change.name), change.change.map_or("from nothing".into(), growth));
    let failures: Vec<_> = comparison.failures().map(described).collect();
    Some(match failures.is_empty() {
        true => format!("Passed: nothing that matters was found slower by over {limit}"),
        false => format!("Failed: slower by over {limit}: {}", list(failures.into_iter())),
    })
}

pub fn plain(text: &str) -> String {
    one_line(text).into()
}

pub fn table(comparison: &Comparison) -> String {
    let mut text = format!("Before: {}\nAfter:  {}\n", plain(&comparison.before), plain(&comparison.after));
    for workload in &comparison.workloads {
        let Section { title, rows, rest } = Section::of(comparison, workload, plain);
        let rows = rows.into_iter().map(|change| (cells(change), change.name.clone()));
        text += &format!("\n{title}\n{}{rest}", columns((HEADER, "region"), rows));
    }
    text + &verdict(comparison, plain).map_or(String::new(), |verdict| format!("\n{verdict}.\n"))
}

/// Only a code span also keeps mentions, links and references from being made of it.
fn code(text: &str) -> String {
    let fence = "`".repeat(text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0) + 1);
    format!("{fence} {} {fence}", one_line(text))
}

pub fn markdown(comparison: &Comparison) -> String {
    let mut text = format!("### From {} to {}\n", code(&comparison.before), code(&comparison.after));
    text.extend(verdict(comparison, code).map(|verdict| format!("\n{verdict}.\n")));
    for workload in &comparison.workloads {
        let Section { title, rows, rest } = Section::of(comparison, workload, code);
        text += &format!("\n{title}\n\n| region | {} |\n|---|{}\n", HEADER.join(" | "), "--:|".repeat(HEADER.len()));
        // A bar ends a cell even within a code span.
        let row = |change: &Change| {
            format!("| {} | {} |\n", code(&change.name).replace('|', "\\|"), cells(change).join(" | "))
        };
        text.extend(rows.into_iter().map(row));
        text += &format!("\n{rest}");
    }
    text.extend(comparison.warnings.iter().map(|warning| format!("\n> {}\n", code(warning))));
    text
}
