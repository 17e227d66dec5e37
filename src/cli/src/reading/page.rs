//! `kymo report --html`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use kymo_export::html::{MOST_RUNS, Report};
use kymo_trace::crew::Crew;

use super::report;
use crate::crew::for_lead_alone;
use crate::input::{Input, warn};
use crate::progress::Bar;
use crate::{Failure, signals};

#[derive(Args)]
pub struct Page {
    /// Further runs of a scaling series, for --html
    #[arg(value_name = "TRACE", requires = "html")]
    pub more: Vec<PathBuf>,
    /// Write one page that needs no server and no network, with a timeline, a flame graph and the tables
    #[arg(long, value_name = "FILE", conflicts_with_all = ["json", "csv", "openmp", "call_sites", "callpath", "event"])]
    pub html: Option<PathBuf>,
}

pub fn serve(
    first: &Input,
    more: &[PathBuf],
    arguments: &report::Arguments,
    output: &Path,
    crew: &Crew,
    bar: &Arc<Bar>,
) -> Result<(), Failure> {
    if more.len() >= MOST_RUNS {
        let cause = format!("a page holds at most {MOST_RUNS} runs; `kymo pop` takes more\n");
        clap::Error::raw(clap::error::ErrorKind::TooManyValues, cause).exit();
    }
    signals::remove_drafts_on_interruption()?;
    let mut report = (!crew.is_helper()).then(|| Report::new(output, 1 + more.len())).transpose()?;
    for path in [&first.trace].into_iter().chain(more) {
        let trace = Input { trace: path.clone(), run: first.run.clone() }.open_together(crew, bar.clone(), bar)?;
        if let Some((report, trace)) = report.as_mut().zip(trace.and_then(|trace| for_lead_alone(trace, "--html"))) {
            warn(&trace);
            report.add(&arguments.narrow(trace)?)?;
        }
    }
    bar.clear();
    Ok(report.map_or(Ok(()), Report::write)?)
}
