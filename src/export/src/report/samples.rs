//! The tables of samples.

use std::io::{self, Write};

use kymo_analysis::classify::percent;
use kymo_analysis::samples::{Found, Function, Functions, InRegion};
use kymo_analysis::words::{count, duration, one_line};

use super::{columns, first_rows};
use crate::text::spreadsheet_safe;

/// How many functions stand beside a region.
const NAMED: usize = 3;

/// Empty without samples. `is_all` says that they are all that the trace has, so that every function is listed.
pub fn samples_tables(functions: &Functions<'_>, is_all: bool) -> String {
    let Functions { sampled_event: Some(event), samples, sample_places, sample_regions, unsampled_kernel_ns } =
        functions
    else {
        return String::new();
    };
    let share = |weight| format!("{:.1}%", percent(weight, event.total.weight));
    let row = |&Function { name, own, total, own_weight, total_weight }| {
        ([share(own_weight), share(total_weight), own.to_string(), total.to_string()], name.to_owned())
    };
    let (taken, name, weight) = (count(event.total.samples, "sample"), one_line(&event.name), event.total.weight);
    let (header, rows) = ((["share", "with callees", "self", "total"], "function"), samples.iter().map(row));
    let kernel = match *unsampled_kernel_ns {
        ns if ns > weight / 20 => format!(" Beside that, {} in the kernel were not sampled.", duration(ns)),
        _ => String::new(),
    };
    let mut tables = vec![
        format!("{taken} of {name}, with a weight of {weight}, which is 100%.{kernel}\n"),
        if is_all { columns(header, rows) } else { first_rows(header, rows) },
    ];
    if sample_places.iter().any(|found| !found.place.file.is_empty()) {
        let row = |Found { place, amount }: &Found<'_>| {
            ([share(amount.weight), amount.samples.to_string()], place.to_string())
        };
        tables.push(first_rows((["share", "samples"], "place"), sample_places.iter().map(row)));
    }
    if sample_regions.iter().any(|found| found.region.is_some()) {
        let row = |InRegion { region, amount, functions }: &InRegion<'_>| {
            let part =
                |found: &Found<'_>| format!("{} {:.0}%", found.place, percent(found.amount.weight, amount.weight));
            let parts: Vec<_> = functions.iter().take(NAMED).map(part).collect();
            let text = format!("{}: {}", region.unwrap_or("(outside any region)"), parts.join(", "));
            ([share(amount.weight), amount.samples.to_string()], text)
        };
        tables.push(first_rows((["share", "samples"], "region: what ran in it"), sample_regions.iter().map(row)));
    }
    tables.join("\n")
}

pub fn samples_csv(functions: &Functions<'_>, out: impl Write) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(["name", "self", "total", "self_weight", "total_weight"])?;
    functions.samples.iter().try_for_each(|&Function { name, own, total, own_weight, total_weight }| {
        writer.serialize((spreadsheet_safe(name), own, total, own_weight, total_weight))
    })?;
    writer.flush()
}
