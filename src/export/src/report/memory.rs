//! The tables of memory.

use kymo_analysis::memory::{Leak, Memory, OfProcess, Site};
use kymo_analysis::words::{count, one_line, size};

use super::{first_rows, rest};

const MOST_LEAKS: usize = 10;
const MOST_FRAMES: usize = 8;

fn leak(Leak { blocks, bytes, stack }: &Leak<'_>) -> String {
    let frames = stack.iter().take(MOST_FRAMES).map(|place| format!("    {}\n", one_line(&place.to_string())));
    format!("  {} in {}\n{}", size(*bytes), count(*blocks, "block"), frames.collect::<String>())
}

pub fn memory_tables(Memory { total, processes, sites, leaks, .. }: &Memory<'_>) -> String {
    let known = |bytes: Option<u64>| bytes.map_or("-".into(), size);
    let row = |&OfProcess { process, complete, peak_heap_bytes, peak_resident_bytes, total }| {
        let allocations = peak_heap_bytes.map_or("-".into(), |_| total.allocations.to_string());
        let cells = [
            known(peak_resident_bytes),
            known(peak_heap_bytes),
            allocations,
            known(peak_heap_bytes.and(Some(total.allocated_bytes))),
        ];
        (cells, format!("{process}{}", if complete { "" } else { ", which was not seen to end: at least this much" }))
    };
    let mut tables = vec![first_rows(
        (["peak resident", "peak heap", "allocations", "bytes"], "process"),
        processes.iter().map(row),
    )];
    if !sites.is_empty() {
        let row = |Site { place, total }: &Site<'_>| {
            ([size(total.allocated_bytes), total.allocations.to_string(), size(total.leaked_bytes)], place.to_string())
        };
        tables.push(first_rows((["bytes", "allocations", "leaked"], "allocated at"), sites.iter().map(row)));
        let (leaked, kept) = (count(total.leaked_blocks, "block"), count(total.kept_blocks, "block"));
        let heading = format!(
            "Leaked: {} in {leaked}. Not freed, but no leak that is known: {} in {kept}.\n",
            size(total.leaked_bytes),
            size(total.kept_bytes)
        );
        let listed: String = leaks.iter().take(MOST_LEAKS).map(leak).collect();
        tables.push(heading + &listed + &rest(leaks.len().saturating_sub(MOST_LEAKS)));
    }
    tables.join("\n")
}
