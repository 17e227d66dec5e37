//! `kymo compare`.

use std::path::PathBuf;
use std::sync::Arc;

use clap::ValueEnum;
use clap::error::ErrorKind;
use kymo_analysis::compare::{Comparison, Options};
use kymo_export::{compare, html};
use kymo_store::input::{Reader, Runs};
use kymo_store::runs::{self, Gatherer};

use crate::progress::Bar;
use crate::results::{print, write_json};
use crate::{Failure, carried, say, signals};

#[derive(clap::Args)]
#[command(
    override_usage = "kymo compare [OPTIONS] <BEFORE> <AFTER>\n       kymo compare [OPTIONS] <BEFORE>... --with <AFTER>..."
)]
pub struct Arguments {
    /// Each is a trace, a .prof, Tracy's CSV, a directory of them, or STORE:VERSION
    #[arg(required = true, value_name = "BEFORE")]
    sides: Vec<PathBuf>,
    /// The runs after the change, where each side lists several
    #[arg(long, num_args = 1.., value_name = "AFTER")]
    with: Vec<PathBuf>,
    /// The platform of versions in a store [default: the only one, or this machine's]
    #[arg(long)]
    platform: Option<String>,
    /// Take every run in a trace directory, and not only the newest
    #[arg(long)]
    all_runs: bool,
    /// Which profiles of a side are runs of one workload [default: alike; with --with, all]
    #[arg(long, value_name = "WHICH", ignore_case = true)]
    repeats: Option<Repeats>,
    /// Compare inclusive times, also where there are exclusive ones
    #[arg(long)]
    inclusive: bool,
    /// Exit with 1 if the whole run, or a region that matters, is slower by more than this, such as 5%
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    fail_over: Option<f64>,
    /// The share of the time from which a region matters
    #[arg(long, value_name = "PERCENT", value_parser = percentage, default_value = "1%")]
    min_share: f64,
    /// Write JSON
    #[arg(long, conflicts_with = "markdown")]
    json: bool,
    /// Write Markdown, for a pull request
    #[arg(long)]
    markdown: bool,
    /// Also write one page that needs no server and no network
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Repeats {
    /// Traces of one command, and other profiles whose names differ only in a final number
    Alike,
    All,
    /// Each is a workload of its own
    None,
}

impl From<Repeats> for runs::Repeats {
    fn from(repeats: Repeats) -> Self {
        match repeats {
            Repeats::Alike => Self::Alike,
            Repeats::All => Self::All,
            Repeats::None => Self::None,
        }
    }
}

/// Without its sign, 0.05 could mean either.
fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().strip_suffix('%').and_then(|number| number.trim().replace(',', ".").parse::<f64>().ok());
    number
        .filter(|number| (0.0..1e9).contains(number))
        .map(|number| number / 100.0)
        .ok_or("give a percentage, such as 5%")
}

pub fn serve(arguments: Arguments, bar: &Arc<Bar>) -> Result<(), Failure> {
    let Arguments { sides, with, platform, all_runs, repeats, inclusive, fail_over, min_share, .. } = &arguments;
    let (before, after, usual_repeats) = match (sides.len(), with.len()) {
        (2, 0) => (&sides[..1], &sides[1..], Repeats::Alike),
        (_, 1..) => (&sides[..], &with[..], Repeats::All),
        _ => {
            clap::Error::raw(ErrorKind::WrongNumberOfValues, "give BEFORE AFTER, or BEFORE... --with AFTER...\n").exit()
        }
    };
    if let Some(page) = &arguments.html {
        signals::remove_drafts_on_interruption()?;
        html::check_output(page)?;
    }
    let gatherer = Gatherer {
        reader: Reader {
            runs: if *all_runs { Runs::All } else { Runs::Newest },
            progress: bar.clone(),
            warn: &|text| bar.say(text),
        },
        plugin: &carried::hdf5_plugin,
        platform: platform.as_deref(),
        repeats: repeats.unwrap_or(usual_repeats).into(),
    };
    let options = Options { fail_over: *fail_over, min_share: *min_share, inclusive: *inclusive };
    let comparison = Comparison::of(&gatherer.side(before)?, &gatherer.side(after)?, &options)?;
    bar.clear();
    comparison.warnings.iter().for_each(|warning| say(warning));
    if let Some(page) = &arguments.html {
        html::write_comparison(&comparison, page)?;
    }
    let mut result = Vec::new();
    match (arguments.json, arguments.markdown) {
        (true, _) => write_json(&mut result, &comparison)?,
        (_, true) => result = compare::markdown(&comparison).into(),
        _ => result = compare::table(&comparison).into(),
    }
    print(&result, bar)?;
    compare::verdict(&comparison, compare::plain)
        .filter(|_| comparison.failed)
        .map_or(Ok(()), |failure| Err(failure.into()))
}
