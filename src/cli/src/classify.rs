//! `kymo classify`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use clap::builder::PossibleValuesParser;
use kymo_analysis::classify::map::{BUNDLED, Map, bundled};
use kymo_analysis::classify::{Classification, Options};
use kymo_export::classify;
use kymo_trace::At;

use crate::Failure;
use crate::input::{EventChoice, Input, warn};
use crate::progress::Bar;
use crate::results::{print, write_json};

#[derive(clap::Args)]
// perf-class takes any beginning of a flag, and the last of a flag that is repeated.
#[command(infer_long_args = true, args_override_self = true)]
pub struct Arguments {
    /// A trace with samples, or what `perf script` wrote, also after gzip; - is the standard input
    #[arg(required_unless_present = "print_map")]
    input: Option<PathBuf>,
    /// Which of a directory's runs to read, by its id [default: the newest]
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    /// Files of `PATTERN : CLASS` rules, or the bundled mpi, openmp, blas, io and kernel; joined in order
    #[arg(long, value_name = "MAP", num_args = 1..)]
    map: Vec<PathBuf>,
    #[command(flatten)]
    event: EventChoice,
    /// Leave out unmatched symbols, and take percentages of the matched weight
    #[arg(long)]
    no_output_failed: bool,
    /// Give only rows above this percentage
    #[arg(long, value_name = "P", default_value = "0", allow_negative_numbers = true, value_parser = percentage)]
    min: f64,
    /// Give weights instead of percentages
    #[arg(long)]
    cycles: bool,
    /// What stands between a name and its value
    #[arg(long, value_name = "S", default_value = ";")]
    separator: String,
    /// Try only the N innermost frames
    #[arg(long, value_name = "N", default_value = "100")]
    stack_max: usize,
    /// List each matched stack on stderr
    #[arg(long)]
    show_match: bool,
    /// List each unmatched symbol on stderr, with its heaviest stack
    #[arg(long)]
    show_failed: bool,
    /// Has no effect, as in perf-class
    #[arg(long)]
    parse_address: bool,
    /// Write JSON
    #[arg(long)]
    json: bool,
    /// Write a bundled map, to read it or to start one's own from it
    #[arg(long, value_name = "NAME", exclusive = true, ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(BUNDLED.map(|(name, _)| name)))]
    print_map: Option<String>,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches('%').parse().ok();
    number.filter(|number: &f64| number.is_finite()).ok_or("it is not a number such as 5 or 0.5")
}

pub fn serve(arguments: Arguments, bar: &Arc<Bar>) -> Result<(), Failure> {
    let Some(input) = &arguments.input else {
        return print(arguments.print_map.as_deref().and_then(bundled).unwrap_or_default().as_bytes(), bar);
    };
    let map = Map::read(&arguments.map)?;
    let trace = Input { trace: input.clone(), run: arguments.run }.open_samples(bar)?;
    warn(&trace);
    let options = Options {
        stack_max: arguments.stack_max,
        with_unmatched: !arguments.no_output_failed,
        min_percent: arguments.min,
        list_matched: arguments.show_match,
        list_unmatched: arguments.show_failed,
    };
    let classification = Classification::of(arguments.event.of(&trace)?, &map, options)?;
    bar.clear();
    io::stderr().write_all(classify::remarks(&classification).as_bytes()).at("standard error")?;
    let mut result = Vec::new();
    match arguments.json {
        true => write_json(&mut result, &classification)?,
        false => result = classify::rows(&classification, &arguments.separator, arguments.cycles).into(),
    }
    print(&result, bar)
}
