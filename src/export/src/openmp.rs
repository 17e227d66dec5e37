//! The parallel regions and their summary as a table, JSON or CSV. The last two have PyPOP's column names.

use std::io::{BufWriter, Write};
use std::path::Path;

use kymo_analysis::openmp::{Figures, Region, Summary, Team};
use kymo_analysis::words::duration;
use kymo_trace::paraver::Records;
use kymo_trace::{At, Result};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::form::{Form, line, percent};
use crate::text::spreadsheet_safe;

/// How many single regions the table for people lists.
const LISTED: usize = 200;
const COLUMNS: [&str; 13] = [
    "Rank",
    "Region Start",
    "Region End",
    "Region Length",
    "Load Balance",
    "Parallel Efficiency",
    "Average Computation Time",
    "Maximum Computation Time",
    "Computation Delay Time",
    "Region Total Computation",
    "Region Delay Time",
    "Region Function Fingerprint",
    "Region Location Fingerprint",
];

/// Streams the regions, of which there may be millions. A failure to write names `name`.
pub fn write(records: &Records, summary: &Summary, form: Form, out: impl Write, name: &Path) -> Result<()> {
    let mut out = BufWriter::new(out);
    match form {
        Form::Table => out.write_all(table(records, summary)?.as_bytes()).at(name)?,
        Form::Json => write_json(records, summary, &mut out, name)?,
        Form::Csv => {
            let mut writer = csv::Writer::from_writer(&mut out);
            writer.write_record(COLUMNS).at(name)?;
            each(records, usize::MAX, |region| {
                writer.serialize(cells(region, |text| spreadsheet_safe(text).into())).at(name)
            })?;
            writer.flush().at(name)?;
        }
    }
    out.flush().at(name)
}

/// The first `limit` regions, by rank and time.
fn each(records: &Records, mut limit: usize, mut visit: impl FnMut(&Region) -> Result<()>) -> Result<()> {
    for (task, threads) in (1..).zip(records.tasks()) {
        let mut team = Team::new(records, task, threads)?;
        while let Some(regions) = team.next_regions()? {
            regions.iter().take(limit).try_for_each(&mut visit)?;
            limit = limit.saturating_sub(regions.len());
            if limit == 0 {
                return Ok(());
            }
        }
    }
    Ok(())
}

fn whole(ns: f64) -> u64 {
    ns.round() as u64
}

/// In the order of [`COLUMNS`].
fn cells(Region { task, start, figures, fingerprint }: &Region, text: fn(&str) -> String) -> [Value; 13] {
    let mean = whole(figures.mean_computation);
    [
        json!(task),
        json!(start),
        json!(start + figures.length),
        json!(figures.length),
        json!(figures.load_balance()),
        json!(figures.parallel_efficiency()),
        json!(mean),
        json!(figures.most_computation),
        json!(figures.most_computation.saturating_sub(mean)),
        json!(figures.total_computation),
        json!(figures.length.saturating_sub(mean)),
        text(&fingerprint.functions).into(),
        text(&fingerprint.locations).into(),
    ]
}

struct Row([Value; 13]);

impl Serialize for Row {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_map(COLUMNS.iter().zip(&self.0))
    }
}

fn write_json(records: &Records, summary: &Summary, out: &mut impl Write, name: &Path) -> Result<()> {
    let group = |(fingerprint, figures): (&str, Figures)| {
        json!({
            "Instances": figures.instances,
            "Total Parallel Inefficiency Contribution": figures.delay() / summary.rank_time,
            "Total Load Imbalance Contribution": figures.imbalance / summary.rank_time,
            "Average Parallel Efficiency": figures.parallel_efficiency(),
            "Average Load Balance": figures.load_balance(),
            "Accumulated Region Time": figures.length,
            "Accumulated Computation Time": figures.total_computation,
            "Average Computation Time": whole(figures.mean_computation / figures.instances as f64),
            "Maximum Computation Time": figures.most_computation,
            "Region Functions": fingerprint,
        })
    };
    let [functions, locations] = [summary.by(|own| &own.functions), summary.by(|own| &own.locations)]
        .map(|groups| Value::from_iter(groups.into_iter().map(group)));
    let warnings = json!(summary.remarks);
    writeln!(out, "{{\"warnings\":{warnings},\n\"summary\":{functions},\n\"summary_by_location\":{locations},")
        .at(name)?;
    out.write_all(b"\"regions\":[").at(name)?;
    let mut separator = "\n";
    each(records, usize::MAX, |region| {
        out.write_all(std::mem::replace(&mut separator, ",\n").as_bytes()).at(name)?;
        serde_json::to_writer(&mut *out, &Row(cells(region, str::to_string))).at(name)
    })?;
    out.write_all(b"\n]}\n").at(name)
}

fn table(records: &Records, summary: &Summary) -> Result<String> {
    if summary.regions() == 0 {
        return Ok("No parallel region was recorded.\n".into());
    }
    let mut text = line(["task", "start", "length", "efficiency", "balance", "mean work", "most work"], "region");
    each(records, LISTED, |Region { task, start, figures, fingerprint }| {
        let cells = [
            task.to_string(),
            duration(*start),
            duration(figures.length),
            percent(figures.parallel_efficiency()),
            percent(figures.load_balance()),
            duration(whole(figures.mean_computation)),
            duration(figures.most_computation),
        ];
        text += &line(cells, format!("{}  {}", fingerprint.functions, fingerprint.locations).trim());
        Ok(())
    })?;
    let more = summary.regions().saturating_sub(LISTED as u64);
    text.extend((more > 0).then(|| format!("and {more} more, which --csv and --json list.\n")));
    text += "\nSummed by function. What is lost, in all and to imbalance, is a share of the whole run.\n\n";
    text += &line(["lost", "imbalance", "length", "efficiency", "balance", "instances"], "region");
    for (functions, figures) in summary.by(|own| &own.functions).into_iter().rev() {
        let cells = [
            percent(Some(figures.delay() / summary.rank_time)),
            percent(Some(figures.imbalance / summary.rank_time)),
            duration(figures.length),
            percent(figures.parallel_efficiency()),
            percent(figures.load_balance()),
            figures.instances.to_string(),
        ];
        text += &line(cells, functions);
    }
    Ok(text)
}
