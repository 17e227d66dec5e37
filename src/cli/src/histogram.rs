//! `kymo histogram`, and `kymo report --openmp`.

use std::io::{self, BufWriter, Write};
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::sync::Arc;

use kymo_analysis::histogram::configuration::Configuration;
use kymo_analysis::histogram::paramedir::Table;
use kymo_analysis::histogram::tally::{Lengths, Request, Subject, Tally};
use kymo_analysis::openmp::Summary;
use kymo_analysis::replay::template::Substitution;
use kymo_export::form::Form;
use kymo_export::{histogram, openmp};
use kymo_trace::excerpt::nanoseconds;
use kymo_trace::{At, Trace};

use crate::input::{Input, template};
use crate::progress::Bar;
use crate::results::STDOUT;
use crate::{Failure, say};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// What to tabulate: state, mpi, region, or the values of an event type, by its number or label
    #[arg(long, value_name = "WHAT", default_value = "state")]
    by: Subject,
    /// Count only this state, call or value, by its name or number [default: all; Running for bursts of states]
    #[arg(long, value_name = "NAME", allow_negative_numbers = true)]
    only: Option<String>,
    /// Tabulate by the length of each burst
    #[arg(long)]
    bursts: bool,
    /// Give the lengths even bins, such as 50us; a bare number is nanoseconds [default: steps of 1, 2, 5, 10]
    #[arg(long, value_name = "TIME", value_parser = bin_width, requires = "bursts")]
    bin_width: Option<NonZeroU64>,
    /// Run a Paraver configuration instead, and print its table as paramedir does
    #[arg(long, value_name = "FILE", conflicts_with_all = ["by", "only", "bursts"])]
    cfg: Option<PathBuf>,
    /// What @KEY@ in the configuration stands for
    #[arg(long, value_name = "KEY=VALUE", requires = "cfg")]
    set: Vec<Substitution>,
    /// Write JSON
    #[arg(long, conflicts_with = "csv")]
    json: bool,
    /// Write CSV
    #[arg(long)]
    csv: bool,
}

fn bin_width(text: &str) -> Result<NonZeroU64, String> {
    NonZeroU64::new(nanoseconds(text)?).ok_or("a bin is at least 1ns wide".into())
}

pub fn serve(arguments: Arguments, bar: &Arc<Bar>) -> Result<(), Failure> {
    let Arguments { input, by, only, bursts, bin_width, cfg, set, json, csv } = arguments;
    let configuration = cfg.map(|path| Configuration::read(&template(&path, &set)?)).transpose()?;
    let records = input.open(bar)?.whole_records()?;
    let (form, mut out) = (Form::chosen(json, csv), BufWriter::new(io::stdout()));
    if let Some(configuration) = configuration {
        let table = Table::of(&records, &configuration)?;
        bar.clear();
        table.remarks.iter().for_each(|remark| say(remark));
        histogram::configured(&records, &table, form, &mut out).at(STDOUT)?;
    } else {
        let bursts = bursts.then(|| bin_width.map_or(Lengths::Logarithmic, Lengths::Even));
        let tally = Tally::of(&records, &Request { subject: by, only, bursts })?;
        bar.clear();
        if tally.columns.is_empty() {
            say(&format!("the trace has no {}", tally.title));
        }
        histogram::tally(&records, &tally, form, &mut out).at(STDOUT)?;
    }
    Ok(out.flush().at(STDOUT)?)
}

pub fn report_openmp(trace: &Trace, json: bool, csv: bool, bar: &Bar) -> Result<(), Failure> {
    let records = trace.whole_records()?;
    let summary = Summary::of(&records)?;
    bar.clear();
    summary.remarks.iter().for_each(|remark| say(remark));
    Ok(openmp::write(&records, &summary, Form::chosen(json, csv), io::stdout(), STDOUT.as_ref())?)
}
