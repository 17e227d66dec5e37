//! Calls, time, bytes and bandwidth by file.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use kymo_format::totals::chains::Figures;
use kymo_trace::Name;
use serde::Serialize;

use super::Costs;

#[derive(Serialize)]
pub struct File<'a> {
    pub path: &'a str,
    pub calls: u64,
    pub time_ns: u64,
    pub bytes_read: u64,
    pub bytes_written: u64,
    /// The time of the kinds of call that moved those bytes. That of writing includes flushes.
    pub read_ns: u64,
    pub write_ns: u64,
    pub read_bytes_per_second: Option<f64>,
    pub write_bytes_per_second: Option<f64>,
    pub by_call: BTreeMap<&'a str, Costs>,
}

/// What a stream or the kernel has buffered is written only here.
const FLUSHES: [&str; 4] = ["fflush", "fclose", "fsync", "fdatasync"];

pub(super) fn files<'a>(called: impl Iterator<Item = (&'a Name, Figures)>) -> Vec<File<'a>> {
    let mut by_path = BTreeMap::<&str, BTreeMap<&str, Figures>>::new();
    for (name, figures) in called.filter(|(name, _)| name.is_io()) {
        by_path.entry(&name.path).or_default().entry(&name.text).or_default().add(&figures);
    }
    let file = |(path, calls): (&'a str, BTreeMap<&'a str, Figures>)| {
        let sum = |is_part: fn(&str, &Figures) -> bool| {
            let mut sum = Figures::default();
            calls.iter().filter(|(call, figures)| is_part(call, figures)).for_each(|(_, figures)| sum.add(figures));
            sum
        };
        let (all, reading) = (sum(|_, _| true), sum(|_, figures| figures.bytes_in > 0));
        let writing = sum(|call, figures| figures.bytes_out > 0 || FLUSHES.contains(&call));
        let (read_ns, write_ns) = (reading.inclusive, if all.bytes_out > 0 { writing.inclusive } else { 0 });
        let rate = |bytes: u64, ns: u64| (bytes > 0 && ns > 0).then(|| 1e9 * bytes as f64 / ns as f64);
        File {
            path,
            calls: all.calls,
            time_ns: all.inclusive,
            bytes_read: all.bytes_in,
            bytes_written: all.bytes_out,
            read_ns,
            write_ns,
            read_bytes_per_second: rate(all.bytes_in, read_ns),
            write_bytes_per_second: rate(all.bytes_out, write_ns),
            by_call: calls.into_iter().map(|(call, figures)| (call, figures.into())).collect(),
        }
    };
    let mut files: Vec<_> = by_path.into_iter().map(file).collect();
    files.sort_by_key(|file| Reverse(file.time_ns));
    files
}
