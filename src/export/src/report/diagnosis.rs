//! The verdict and the findings, and the tables that those rest on.

use kymo_analysis::diagnosis::{CriticalPath, Diagnosis, Finding, Place, Wait};
use kymo_analysis::verdict::Verdict;
use kymo_analysis::words::{columns, duration, list, one_line, percent};

use super::rest;

/// These tables come unasked, and their tails are noise.
const MOST_ROWS: usize = 8;

fn top<T, const N: usize>(header: ([&str; N], &str), rows: &[T], row: impl Fn(&T) -> ([String; N], String)) -> String {
    columns(header, rows.iter().take(MOST_ROWS).map(row)) + &rest(rows.len().saturating_sub(MOST_ROWS))
}

pub fn opening(verdict: &Verdict, findings: &[Finding]) -> String {
    let findings: String =
        (1..).zip(findings).map(|(place, finding)| format!("{place}. {}\n", one_line(&finding.text))).collect();
    let verdict: String = verdict.sentences.iter().map(|sentence| format!("{}\n", one_line(sentence))).collect();
    if findings.is_empty() { verdict } else { format!("{findings}\n{verdict}") }
}

fn waits(waits: &[Wait]) -> String {
    let row =
        |wait: &Wait| ([duration(wait.lost_ns), wait.kind.title().into(), wait.rank.to_string()], wait.region.clone());
    top((["waited", "as", "for rank"], "while it was in"), waits, row)
}

fn critical_path(CriticalPath { length_ns, regions, ranks }: &CriticalPath) -> String {
    let ranks = list(ranks.iter().map(|part| format!("{} ({})", part.rank, percent(part.share))));
    let table = top((["share", "time"], "on the critical path"), regions, |part| {
        ([percent(part.share), duration(part.time_ns)], part.name.clone())
    });
    format!("The critical path takes {}, on ranks {ranks}.\n{table}", duration(*length_ns))
}

fn placement(places: &[Place]) -> String {
    let mut places = Vec::from_iter(places);
    places.sort_by_key(|place| !place.shared);
    let row = |place: &&Place| {
        let cores = if place.shared { format!("{} (shared)", place.cores) } else { place.cores.clone() };
        ([place.rank.to_string(), place.thread.to_string(), cores], place.node.clone())
    };
    top((["rank", "thread", "cores"], "node"), &places, row)
}

pub fn diagnosis_tables(diagnosis: &Diagnosis) -> String {
    let Diagnosis { waits: found, critical_path: path, placement: places, .. } = diagnosis;
    let is_placed = places.len() > 1 && places.iter().any(|place| !place.cores.is_empty());
    let tables = [
        (!found.is_empty()).then(|| waits(found)),
        path.as_ref().map(critical_path),
        is_placed.then(|| placement(places)),
    ];
    Vec::from_iter(tables.into_iter().flatten()).join("\n")
}
