//! One run's profile, in either of a store's two layouts. The fields of a row have the names of its columns.

use std::cmp::Reverse;

use kymo_analysis::compare::{Timing, Timings};
use serde::{Deserialize, Serialize};

/// Texts, numbers and flags by name.
pub type About = serde_json::Map<String, serde_json::Value>;

#[derive(Serialize, Deserialize)]
pub struct Profile {
    pub name: String,
    /// Of its input, as that was given.
    pub path: String,
    /// The attributes that kymo adds.
    pub about: About,
    #[serde(flatten)]
    pub rows: Rows,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    CProfile,
    Tracy,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", content = "rows", rename_all = "lowercase")]
pub enum Rows {
    CProfile(Vec<Function>),
    /// Also those of a trace.
    Tracy(Vec<Zone>),
}

/// Times are seconds.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Function {
    pub file: String,
    pub line_number: i64,
    pub function: String,
    /// Without recursive calls.
    pub call_count: i64,
    /// Exclusive.
    pub total_time: f64,
    pub cumulative_time: f64,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Zone {
    pub name: String,
    pub src_file: String,
    pub src_line: i64,
    /// Inclusive.
    pub total_ns: i64,
    /// Of the run's duration.
    pub total_perc: Option<f64>,
    pub counts: i64,
    pub mean_ns: i64,
    pub min_ns: Option<i64>,
    pub max_ns: Option<i64>,
    pub std_ns: Option<f64>,
    /// Only of a trace.
    pub exclusive_ns: Option<i64>,
}

impl Kind {
    /// The attribute that holds the input's path.
    pub(crate) fn path_attribute(self) -> &'static str {
        match self {
            Self::CProfile => "prof_path",
            Self::Tracy => "csv_path",
        }
    }
}

impl Rows {
    pub fn kind(&self) -> Kind {
        match self {
            Self::CProfile(_) => Kind::CProfile,
            Self::Tracy(_) => Kind::Tracy,
        }
    }

    pub(crate) fn total_calls(&self) -> i64 {
        match self {
            Self::CProfile(rows) => rows.iter().map(|row| row.call_count).fold(0, i64::saturating_add),
            Self::Tracy(rows) => rows.iter().map(|row| row.counts).fold(0, i64::saturating_add),
        }
    }

    /// By falling inclusive time.
    pub(crate) fn sort(&mut self) {
        match self {
            Self::CProfile(rows) => rows.sort_by(|one, other| other.cumulative_time.total_cmp(&one.cumulative_time)),
            Self::Tracy(rows) => rows.sort_by_key(|row| Reverse(row.total_ns)),
        }
    }
}

/// The name of a construct of OpenMP or OpenACC ends in `(file:line)`, and lines move from version to version.
fn without_line(name: &str) -> String {
    let is_construct = name.starts_with("omp ") || name.starts_with("acc ");
    let place = name.strip_suffix(')').filter(|_| is_construct).and_then(|name| name.rsplit_once(':'));
    place.filter(|(_, line)| line.parse::<u32>().is_ok()).map_or(name.into(), |(start, _)| format!("{start})"))
}

impl Profile {
    /// Traces of one command repeat one another, and so do other profiles whose names differ only in a final number.
    fn workload(&self) -> String {
        let ranks = self.about.get("ranks").and_then(|ranks| ranks.as_u64()).filter(|&ranks| ranks > 1);
        let stem = self.name.trim_end_matches(|letter: char| letter.is_ascii_digit());
        let stem = if stem == self.name { stem } else { stem.trim_end_matches(['-', '_', '.', ' ']) };
        let what = self.about.get("command").and_then(|command| command.as_str()).unwrap_or(stem);
        ranks.map_or(what.into(), |ranks| format!("{what} on {ranks} ranks"))
    }

    pub fn timings(&self) -> Timings {
        let mut timings = Timings { workload: self.workload(), ..Timings::default() };
        match &self.rows {
            Rows::CProfile(rows) => {
                for Function { file, function, call_count, total_time, cumulative_time, .. } in rows {
                    let name = if file == "~" { function.clone() } else { format!("{function} ({file})") };
                    let (inclusive_ns, exclusive_ns) = (cumulative_time * 1e9, total_time * 1e9);
                    timings.add(name, Timing { calls: *call_count as f64, inclusive_ns, exclusive_ns });
                }
                timings.has_exclusive = true;
                timings.duration_ns = Some(rows.iter().map(|row| row.total_time * 1e9).sum());
            }
            Rows::Tracy(rows) => {
                for row in rows {
                    let (inclusive_ns, exclusive_ns) = (row.total_ns as f64, row.exclusive_ns.unwrap_or(0) as f64);
                    let timing = Timing { calls: row.counts as f64, inclusive_ns, exclusive_ns };
                    timings.add(without_line(&row.name), timing);
                }
                let by_share = || {
                    let longest = rows.iter().max_by_key(|row| row.total_ns)?;
                    longest.total_perc.filter(|&share| share > 0.0).map(|share| 100.0 * longest.total_ns as f64 / share)
                };
                timings.has_exclusive = rows.iter().all(|row| row.exclusive_ns.is_some());
                timings.duration_ns = self.about.get("duration_ns").and_then(|time| time.as_f64()).or_else(by_share);
            }
        }
        timings
    }
}
