//! `kymo pop`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::Arc;

use clap::ColorChoice;
use kymo_analysis::caveats::{caveats, of_replay, require_timeline};
use kymo_analysis::pop::Run;
use kymo_analysis::pop::metrics::Model;
use kymo_analysis::replay::Network;
use kymo_export::pop;

use crate::input::Input;
use crate::progress::Bar;
use crate::results::{print, write_json};
use crate::{Failure, say};

#[derive(clap::Args)]
pub struct Arguments {
    /// One trace, or those of a scaling series in any order. The smallest run is the reference
    #[arg(required = true, value_name = "TRACE")]
    traces: Vec<PathBuf>,
    /// Which of a directory's runs to read, by its id [default: the newest]
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    /// Judge only the region of interest; without markers, the time between MPI_Init and MPI_Finalize
    #[arg(long)]
    roi: bool,
    /// Make the losses add up, rather than the efficiencies multiply
    #[arg(long)]
    additive: bool,
    /// The size from which a message waits for its receive in the replay
    #[arg(long, value_name = "BYTES", default_value_t = Network::ideal().eager_limit)]
    eager_limit: u64,
    /// Write JSON
    #[arg(long, conflicts_with = "csv")]
    json: bool,
    /// Write CSV
    #[arg(long)]
    csv: bool,
    /// When to colour the table; auto is on a terminal, unless NO_COLOR is set
    #[arg(long, visible_alias = "colour", value_name = "WHEN", default_value = "auto", ignore_case = true)]
    color: ColorChoice,
}

pub fn serve(arguments: Arguments, bar: &Arc<Bar>) -> Result<(), Failure> {
    let (mut runs, ideal) = (Vec::new(), Network { eager_limit: arguments.eager_limit, ..Network::ideal() });
    for trace in arguments.traces {
        let trace = Input { trace, run: arguments.run.clone() }.open_quietly(bar)?;
        require_timeline(&trace, &trace.path)?;
        let mut run = Run::of(&*trace.whole_records()?, arguments.roi, &ideal)?;
        run.remarks.splice(..0, caveats(&trace));
        run.remarks.extend(of_replay(&trace));
        bar.clear();
        let name = format!("{}: ", run.trace.display());
        run.remarks.iter().for_each(|remark| say(&format!("{name}{}", remark.strip_prefix(&name).unwrap_or(remark))));
        runs.push(run);
    }
    runs.sort_by_key(|run| (run.size(), run.trace.clone()));
    let (model, mut result) = (if arguments.additive { Model::Additive } else { Model::Multiplicative }, Vec::new());
    let is_coloured = match arguments.color {
        ColorChoice::Auto => {
            io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        }
        choice => choice == ColorChoice::Always,
    };
    match (arguments.json, arguments.csv) {
        (true, _) => write_json(&mut result, &pop::json(&runs, model))?,
        (_, true) => pop::csv(&runs, model, &mut result)?,
        _ => result = pop::table(&runs, model, is_coloured).into(),
    }
    print(&result, bar)
}
