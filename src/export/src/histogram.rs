//! Histograms as text: a table for people or in paramedir's layout, JSON, or CSV.

use std::io::{self, Write};

use kymo_analysis::histogram::paramedir::{TOTALS, Table};
use kymo_analysis::histogram::tally::{Bin, Cell, Column, Tally};
use kymo_analysis::histogram::thread_name;
use kymo_analysis::words::{duration, one_line};
use kymo_trace::paraver::Records;
use serde_json::{Map, Value, json};

use crate::form::{Form, line, percent};
use crate::text::spreadsheet_safe;

const THREAD: [&str; 4] = ["appl", "task", "thread", "thread_name"];

/// In the order of [`THREAD`].
fn thread_cells(records: &Records, thread: usize) -> [Value; 4] {
    let own = records.objects[thread];
    [json!(own.application), json!(own.task), json!(own.thread), json!(thread_name(records, thread))]
}

fn object(keys: &[&str], cells: impl IntoIterator<Item = Value>) -> Map<String, Value> {
    keys.iter().map(|key| key.to_string()).zip(cells).collect()
}

/// Writes `facts` and one more key, whose list comes a line at a time.
fn write_json(
    mut out: impl Write,
    facts: Value,
    key: &str,
    items: impl Iterator<Item = Map<String, Value>>,
) -> io::Result<()> {
    write!(out, "{{")?;
    facts.as_object().into_iter().flatten().try_for_each(|(key, value)| writeln!(out, "\"{key}\":{value},"))?;
    write!(out, "\"{key}\":[")?;
    for (place, item) in items.enumerate() {
        write!(out, "{}\n{}", if place == 0 { "" } else { "," }, Value::Object(item))?;
    }
    writeln!(out, "\n]}}")
}

fn write_csv(out: impl Write, keys: &[&str], rows: impl Iterator<Item = Vec<Value>>) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(keys.iter().map(|key| spreadsheet_safe(key).into_owned()))?;
    let safe = |cell: Value| cell.as_str().map(|text| spreadsheet_safe(text).into()).unwrap_or(cell);
    for row in rows {
        writer.serialize(Vec::from_iter(row.into_iter().map(safe)))?;
    }
    writer.flush()
}

fn bin_cells(column: &Column, cell: Cell) -> Vec<Value> {
    let bin = match &column.bin {
        Bin::Value(value) => vec![json!(value)],
        Bin::Lengths(lengths) => vec![json!(lengths.start), json!(lengths.end)],
    };
    [vec![json!(column.name)], bin, vec![json!(cell.time), json!(cell.count)]].concat()
}

/// A row for each thread and column that holds something.
pub fn tally(records: &Records, tally: &Tally, form: Form, out: impl Write) -> io::Result<()> {
    let bin = if tally.is_of_lengths { &["from_ns", "to_ns"][..] } else { &["value"] };
    let keys = [&THREAD[..], &["name"], bin, &["time_ns", "count"]].concat();
    let rows = tally.rows.iter().enumerate().flat_map(|(thread, cells)| {
        let own = thread_cells(records, thread);
        cells.iter().map(move |&(place, cell)| [&own[..], &bin_cells(&tally.columns[place], cell)].concat())
    });
    match form {
        Form::Table => for_people(records, tally, out),
        Form::Csv => write_csv(out, &keys, rows),
        Form::Json => {
            let totals = tally.columns.iter().map(|own| object(&keys[THREAD.len()..], bin_cells(own, own.total)));
            let facts =
                json!({"by": tally.title, "duration_ns": records.header.duration, "totals": Vec::from_iter(totals)});
            write_json(out, facts, "rows", rows.map(|row| object(&keys, row)))
        }
    }
}

fn for_people(records: &Records, tally: &Tally, mut out: impl Write) -> io::Result<()> {
    let run = records.header.duration;
    writeln!(out, "By {}. The run took {}, which is 100% for each thread.", one_line(&tally.title), duration(run))?;
    let mut block = |title: &str, mut cells: Vec<(usize, Cell)>, threads: usize| {
        if !tally.is_of_lengths {
            cells.sort_by_key(|(_, cell)| std::cmp::Reverse(cell.time));
        }
        write!(out, "\n{}", line(["share", "time", "count", "mean"], title))?;
        cells.into_iter().try_for_each(|(place, Cell { time, count })| {
            let share = percent(Some(time as f64 / run as f64 / threads as f64));
            let cells = [share, duration(time), count.to_string(), duration(time / count.max(1))];
            write!(out, "{}", line(cells, &format!("  {}", tally.columns[place].name)))
        })
    };
    let filled = Vec::from_iter(tally.rows.iter().enumerate().filter(|(_, cells)| !cells.is_empty()));
    filled.iter().try_for_each(|&(thread, cells)| block(&thread_name(records, thread), cells.clone(), 1))?;
    match filled.len() {
        0 | 1 => Ok(()),
        _ => block("All threads", tally.columns.iter().map(|own| own.total).enumerate().collect(), tally.rows.len()),
    }
}

/// The table of a Paraver configuration, with a row for each thread.
pub fn configured(records: &Records, table: &Table, form: Form, out: impl Write) -> io::Result<()> {
    let threads = 0..records.objects.len();
    match form {
        Form::Table => as_paramedir(records, table, out),
        Form::Csv => {
            let keys = Vec::from_iter(THREAD.into_iter().chain(table.headings.iter().map(String::as_str)));
            let row = |thread| thread_cells(records, thread).into_iter().chain(table.row(thread).map(Value::from));
            write_csv(out, &keys, threads.map(|thread| row(thread).collect()))
        }
        Form::Json => {
            let column = |(place, (name, totals)): (usize, (&String, [f64; 6]))| {
                let (edges, totals) = (table.bins.edges(place), object(&TOTALS, totals.map(Value::from)));
                json!({"name": name, "from": edges.start, "to": edges.end, "totals": totals})
            };
            let columns = Value::from_iter(table.headings.iter().zip(table.totals()).enumerate().map(column));
            let keys = [&THREAD[..], &["values"]].concat();
            let row = |own| object(&keys, thread_cells(records, own).into_iter().chain([table.row(own).collect()]));
            write_json(out, json!({"warnings": table.remarks, "columns": columns}), "rows", threads.map(row))
        }
    }
}

fn as_paramedir(records: &Records, table: &Table, mut out: impl Write) -> io::Result<()> {
    fn row(out: &mut impl Write, name: &str, cells: impl Iterator<Item = String>) -> io::Result<()> {
        [name.into()].into_iter().chain(cells).try_for_each(|cell| write!(out, "{}\t", one_line(&cell)))?;
        writeln!(out)
    }
    let number = |value: f64| if value.is_nan() { "-nan".into() } else { format!("{value:.2}") };
    row(&mut out, "", table.headings.iter().cloned())?;
    for thread in 0..records.objects.len() {
        row(&mut out, &thread_name(records, thread), table.row(thread).map(number))?;
    }
    writeln!(out)?;
    let totals = table.totals();
    for (place, name) in TOTALS.into_iter().enumerate() {
        row(&mut out, name, totals.iter().map(|figures| number(figures[place])))?;
    }
    writeln!(out)
}
