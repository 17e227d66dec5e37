//! A profile, for people and for spreadsheets.

mod diagnosis;
mod memory;
mod samples;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io::{self, Write};

use kymo_analysis::call_paths::CallPath;
use kymo_analysis::profile::counters::Counter;
use kymo_analysis::profile::files::File;
use kymo_analysis::profile::spread::Spread;
use kymo_analysis::profile::{Costs, Pair, Profile, Region};
use kymo_analysis::words::{columns, duration, size};
use kymo_format::category;

pub use self::diagnosis::{diagnosis_tables, opening};
pub use self::memory::memory_tables;
pub use self::samples::{samples_csv, samples_tables};
use crate::text::spreadsheet_safe;

/// The tables that a profile has beside its regions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    CallPaths,
    CallSites,
    CommMatrix,
}

/// As in TAU.
pub(crate) const THROTTLED: &str = " [THROTTLED]";
const BETWEEN_REGIONS: &str = " => ";
/// Of the tables that come beside the regions unasked.
const MOST_ROWS: usize = 20;

/// A table with only the first rows, if they are many.
fn first_rows<const N: usize>(
    header: ([&str; N], &str),
    rows: impl ExactSizeIterator<Item = ([String; N], String)>,
) -> String {
    let more = rows.len().saturating_sub(MOST_ROWS);
    columns(header, rows.take(MOST_ROWS)) + &rest(more)
}

fn rest(more: usize) -> String {
    if more == 0 { String::new() } else { format!("and {more} more, which --json has\n") }
}

fn files(files: &[File<'_>]) -> String {
    let rate = |rate: Option<f64>| rate.map_or("-".into(), |rate| format!("{}/s", size(rate as u64)));
    let row = |file: &File<'_>| {
        let (read, written) = (rate(file.read_bytes_per_second), rate(file.write_bytes_per_second));
        let cells = [
            duration(file.time_ns),
            file.calls.to_string(),
            size(file.bytes_read),
            read,
            size(file.bytes_written),
            written,
        ];
        (cells, file.path.to_owned())
    };
    first_rows((["time", "calls", "read", "at", "written", "at"], "file"), files.iter().map(row))
}

fn counters(counters: &[Counter<'_>]) -> String {
    // Of MPI's variables, most stay 0.
    let mut counters = Vec::from_iter(counters);
    counters.sort_by_key(|counter| counter.min == counter.max);
    let number = |value: f64| match value {
        _ if value.fract() == 0.0 && value.abs() < 1e15 => value.to_string(),
        _ if (0.01..1e6).contains(&value.abs()) => format!("{value:.4}"),
        _ => format!("{value:.3e}"),
    };
    let row = |counter: &Counter<'_>| {
        ([counter.values.to_string(), number(counter.min), number(counter.max)], counter.name.into())
    };
    first_rows((["values", "min", "max"], "counter"), counters.into_iter().map(row))
}

/// Those that any region has.
fn metric_names<'a>(profile: &Profile<'a>) -> BTreeSet<&'a str> {
    profile.regions.iter().flat_map(|region| region.metrics.keys().copied()).collect()
}

fn metric(profile: &Profile<'_>, name: &str) -> String {
    let mut rows: Vec<_> =
        profile.regions.iter().filter_map(|region| Some((region.metrics.get(name)?, region.name))).collect();
    rows.sort_by_key(|(counts, _)| Reverse(counts.exclusive));
    let rows = rows
        .into_iter()
        .map(|(counts, region)| ([counts.exclusive.to_string(), counts.inclusive.to_string()], region.into()));
    first_rows((["exclusive", "inclusive"], &format!("{name} by region")), rows)
}

fn times(profile: &Profile<'_>, title: &str, rows: impl Iterator<Item = (Costs, String)>) -> String {
    let row = |(Costs { calls, inclusive_ns, exclusive_ns, .. }, text)| {
        let share = format!("{:.1}%", 100.0 * exclusive_ns as f64 / profile.thread_time_ns.max(1) as f64);
        let per_call = duration(inclusive_ns / calls.max(1));
        ([share, duration(exclusive_ns), duration(inclusive_ns), calls.to_string(), per_call], text)
    };
    columns((["share", "exclusive", "inclusive", "calls", "per call"], title), rows.map(row))
}

fn over_ranks(profile: &Profile<'_>) -> Option<String> {
    let row = |region: &Region<'_>| {
        let Spread { min_ns, mean_ns, max_ns, max_rank } = region.over_ranks?.exclusive;
        Some(([duration(min_ns), duration(mean_ns), duration(max_ns), max_rank.to_string()], region.name.into()))
    };
    let rows = Vec::from_iter(profile.regions.iter().filter_map(row));
    (!rows.is_empty())
        .then(|| first_rows((["min", "mean", "max", "on rank"], "exclusive time over the ranks"), rows.into_iter()))
}

/// A path is indented below its caller's. One whose callers are not listed above it is written out.
fn tree(paths: &[CallPath<'_>]) -> impl Iterator<Item = (Costs, String)> {
    let mut above: &[&str] = &[];
    paths.iter().map(move |CallPath { path, costs }| {
        let known = if above.starts_with(&path[..path.len() - 1]) { path.len() - 1 } else { 0 };
        above = path;
        (*costs, "  ".repeat(known) + &path[known..].join(BETWEEN_REGIONS))
    })
}

fn section(profile: &Profile<'_>, section: Section) -> String {
    let Profile { call_paths, sites, comm_matrix, .. } = profile;
    match section {
        Section::CallPaths => times(profile, "call tree", tree(call_paths)),
        Section::CallSites if sites.is_empty() => {
            "No call site was recorded; `kymo run --callsite` does that.\n".into()
        }
        Section::CallSites => times(
            profile,
            "call site",
            sites.iter().map(|site| (site.costs, format!("{} at {}", site.name, site.place))),
        ),
        Section::CommMatrix if comm_matrix.is_empty() => "No message was sent.\n".into(),
        Section::CommMatrix => {
            let row = |&Pair { from, to, messages, bytes }| {
                ([messages.to_string(), size(bytes), size(bytes / messages)], format!("{from} -> {to}"))
            };
            columns((["messages", "bytes", "mean size"], "ranks"), comm_matrix.iter().map(row))
        }
    }
}

pub fn table(profile: &Profile<'_>, sections: &[Section]) -> String {
    let (run, threads) = (duration(profile.duration_ns), duration(profile.thread_time_ns));
    let heading = format!("The run took {run}. Its threads lived {threads} together, which is 100%.\n");
    if profile.regions.is_empty() {
        let counters = (!profile.counters.is_empty()).then(|| format!("\n{}", counters(&profile.counters)));
        return format!("{heading}No region was recorded.\n{}", counters.unwrap_or_default());
    }
    let row =
        |region: &Region<'_>| (region.costs, [region.name, if region.throttled { THROTTLED } else { "" }].concat());
    let mut tables = vec![heading, times(profile, "region", profile.regions.iter().map(row))];
    if profile.regions.iter().any(|region| region.throttled) {
        tables.push(
            "A throttled function was short and frequent. Its later calls count as its callers' own time.\n".into(),
        );
    }
    let moves = |region: &&Region<'_>| {
        region.category != category::IO && (region.costs.bytes_out, region.costs.bytes_in) != (0, 0)
    };
    let movers = || profile.regions.iter().filter(moves).map(row);
    if movers().next().is_some() {
        let rows = movers().map(|(costs, name)| ([size(costs.bytes_out), size(costs.bytes_in)], name));
        tables.push(columns((["bytes out", "bytes in"], "to and from other ranks, devices and files"), rows));
    }
    tables.extend(over_ranks(profile));
    tables.extend((!profile.files.is_empty()).then(|| files(&profile.files)));
    tables.extend((!profile.counters.is_empty()).then(|| counters(&profile.counters)));
    tables.extend(metric_names(profile).into_iter().map(|name| metric(profile, name)));
    tables.extend(sections.iter().map(|&wanted| section(profile, wanted)));
    tables.join("\n")
}

/// One table: the section, or else the regions.
pub fn csv(profile: &Profile<'_>, section: Option<Section>, out: impl Write) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    let header = |before: &[&'static str]| [before, &["calls", "inclusive_ns", "exclusive_ns"]].concat();
    let numbers = |costs: Costs| (costs.calls, costs.inclusive_ns, costs.exclusive_ns);
    match section {
        None => {
            let metrics = metric_names(profile);
            let titles =
                metrics.iter().flat_map(|name| ["inclusive", "exclusive"].map(|kind| format!("{kind}_{name}")));
            writer.write_record(header(&["name"]).into_iter().map(String::from).chain(titles))?;
            profile.regions.iter().try_for_each(|region| {
                let counts = metrics.iter().map(|name| region.metrics.get(name));
                let counts: Vec<_> =
                    counts.map(|own| (own.map(|own| own.inclusive), own.map(|own| own.exclusive))).collect();
                writer.serialize((spreadsheet_safe(region.name), numbers(region.costs), counts))
            })
        }
        Some(Section::CallPaths) => {
            writer.write_record(header(&["path"]))?;
            profile.call_paths.iter().try_for_each(|path| {
                writer.serialize((spreadsheet_safe(&path.path.join(BETWEEN_REGIONS)), numbers(path.costs)))
            })
        }
        Some(Section::CallSites) => {
            writer.write_record(header(&["name", "function", "file", "module", "line", "address"]))?;
            profile.sites.iter().try_for_each(|site| {
                let texts = [site.name, site.function, site.file, site.module].map(spreadsheet_safe);
                writer.serialize((texts, site.line, site.address, numbers(site.costs)))
            })
        }
        Some(Section::CommMatrix) => {
            writer.write_record(["from", "to", "messages", "bytes"])?;
            let mut pairs = profile.comm_matrix.iter();
            pairs.try_for_each(|pair| writer.serialize((pair.from, pair.to, pair.messages, pair.bytes)))
        }
    }?;
    writer.flush()
}
