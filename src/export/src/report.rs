//! A profile, for people and for spreadsheets.

use std::io::{self, Write};

use comfy_table::{CellAlignment, Table, presets};
use kymo_analysis::profile::{Profile, Region};
use kymo_analysis::words::{duration, one_line};

use crate::text::spreadsheet_safe;

pub fn table(profile: &Profile<'_>) -> String {
    let (run, threads) = (duration(profile.duration_ns), duration(profile.thread_time_ns));
    let heading = format!("The run took {run}. Its threads lived {threads} together, which is 100%.");
    if profile.regions.is_empty() {
        return format!("{heading}\nNo region was recorded.\n");
    }
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(["share", "exclusive", "inclusive", "calls", "per call"]);
    table.add_rows(profile.regions.iter().map(|&Region { calls, inclusive_ns, exclusive_ns, .. }| {
        let share = format!("{:.1}%", 100.0 * exclusive_ns as f64 / profile.thread_time_ns.max(1) as f64);
        [share, duration(exclusive_ns), duration(inclusive_ns), calls.to_string(), duration(inclusive_ns / calls)]
    }));
    table.column_iter_mut().for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    // Names come last and stay out of the table, so that one long name does not pad every line.
    let names = ["region"].into_iter().chain(profile.regions.iter().map(|region| region.name));
    let lines: String = table.lines().zip(names).map(|(line, name)| format!("{line} {}\n", one_line(name))).collect();
    format!("{heading}\n\n{lines}")
}

pub fn csv(profile: &Profile<'_>, out: impl Write) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(["name", "calls", "inclusive_ns", "exclusive_ns"])?;
    for region in &profile.regions {
        writer.serialize((spreadsheet_safe(region.name), region.calls, region.inclusive_ns, region.exclusive_ns))?;
    }
    writer.flush()
}
