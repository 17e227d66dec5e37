//! The POP efficiencies of a series of runs, as a table, JSON or CSV. The first run is the reference.

use std::io;

use kymo_analysis::pop::Run;
use kymo_analysis::pop::metrics::{Metric, Model, metrics, shown};
use kymo_analysis::words::duration;
use serde_json::{Map, Value, json};

use crate::text::spreadsheet_safe;

/// POP's own rule of thumb is that 80% is good. Each colour holds from its value up.
const COLOURS: [(f64, &str); 3] = [(0.8, "\x1b[32m"), (0.6, "\x1b[33m"), (f64::NEG_INFINITY, "\x1b[31m")];
const PLAIN: &str = "\x1b[0m";
const COLUMN: usize = 11;

/// The figures of one run that are single values.
fn figures(run: &Run, reference: &Run, model: Model) -> Map<String, Value> {
    let (ranks, threads) = run.size();
    let facts = [
        ("trace", json!(run.trace.to_string_lossy())),
        ("ranks", json!(ranks)),
        ("threads", json!(threads)),
        ("runtime_ns", json!(run.runtime)),
        ("ideal_runtime_ns", json!(run.ideal_runtime)),
    ];
    let efficiencies = metrics(run, reference, model).into_iter().map(|metric| (metric.key, json!(metric.value)));
    facts.into_iter().chain(efficiencies).map(|(key, value)| (key.into(), value)).collect()
}

pub fn json(runs: &[Run], model: Model) -> Value {
    let object = |run: &Run| {
        let mut object = figures(run, &runs[0], model);
        let region = run.region_of_interest.as_ref().map(|time| json!({"begin_ns": time.start, "end_ns": time.end}));
        object.insert("roi".into(), json!(region));
        object.insert("warnings".into(), json!(run.remarks));
        object.insert("per_thread".into(), json!(run.threads().collect::<Vec<_>>()));
        object
    };
    json!({"model": model, "runs": runs.iter().map(object).collect::<Vec<_>>()})
}

/// A row for each run.
pub fn csv(runs: &[Run], model: Model, out: impl io::Write) -> csv::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    let rows: Vec<_> = runs.iter().map(|run| figures(run, &runs[0], model)).collect();
    rows.iter().take(1).try_for_each(|first| writer.write_record(first.keys()))?;
    let cell = |value: &Value| match value {
        Value::Null => String::new(),
        Value::String(text) => spreadsheet_safe(text).into(),
        number => number.to_string(),
    };
    rows.iter().try_for_each(|row| writer.write_record(row.values().map(cell)))?;
    Ok(writer.flush()?)
}

fn cell(metric: &Metric, is_coloured: bool) -> String {
    match metric.value {
        None => format!("{:>COLUMN$}", "-"),
        Some(value) if metric.key == "speedup" => format!("{value:COLUMN$.2}"),
        Some(value) => {
            let colour =
                COLOURS.iter().find(|(least, _)| is_coloured && value >= *least).map(|(_, code)| (*code, PLAIN));
            let (start, end) = colour.unwrap_or_default();
            format!("{start}{:>COLUMN$}{end}", format!("{:.1}%", 100.0 * value))
        }
    }
}

/// A column for each run, and only the rows that say something about this series.
pub fn table(runs: &[Run], model: Model, is_coloured: bool) -> String {
    let has_threads = runs.iter().any(|run| run.size().0 < run.size().1);
    let line = |label: &str, cells: String| format!("{label:<34}{cells}\n");
    let fact = |label, text: &dyn Fn(&Run) -> String| {
        line(label, runs.iter().map(|run| format!("{:>COLUMN$}", text(run))).collect())
    };
    let mut text = fact("Ranks", &|run| run.size().0.to_string());
    text.extend(has_threads.then(|| fact("Threads", &|run| run.size().1.to_string())));
    for (depth, row) in shown(runs, model) {
        let cells = row.iter().map(|metric| cell(metric, is_coloured)).collect();
        text += &line(&format!("{}{}", "  ".repeat(depth), row[0].label.trim_start()), cells);
    }
    text + &fact("Runtime", &|run| duration(run.runtime))
        + &fact("On an ideal network", &|run| run.ideal_runtime.map_or("-".into(), duration))
}
