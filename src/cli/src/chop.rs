//! `kymo chop`.

use std::num::NonZeroU64;
use std::path::PathBuf;
use std::sync::Arc;

use kymo_analysis::words::duration;
use kymo_export::{paraver, write_as_its_kind};
use kymo_trace::Format;
use kymo_trace::excerpt::{Ranks, Request, Window, nanoseconds};

use crate::input::Input;
use crate::progress::Bar;
use crate::{Failure, say, signals};

#[derive(clap::Args)]
#[command(after_help = "Limits combine. Without any, the cut is to the region of interest, which must be marked.")]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// The trace to write, of the same kind, or Paraver's if it ends in .prv. A kymo trace is a directory
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    limits: Limits,
    /// Keep these ranks, such as 0,2-5, and number them anew from 0
    #[arg(long, value_name = "LIST")]
    ranks: Option<Ranks>,
}

/// Those of time, which `kymo report` has too.
#[derive(clap::Args)]
pub struct Limits {
    /// Keep the region of interest: from resume to pause, or else from MPI_Init to MPI_Finalize
    #[arg(long)]
    roi: bool,
    /// Keep what follows this time since the trace's start, such as 1.5s or 200ms; a bare number is nanoseconds
    #[arg(long, value_name = "TIME", value_parser = nanoseconds)]
    from: Option<u64>,
    /// Keep what comes before this time
    #[arg(long, value_name = "TIME", value_parser = nanoseconds)]
    to: Option<u64>,
    /// Keep the time from this region's first begin to its last end
    #[arg(long, value_name = "NAME")]
    region: Option<String>,
    /// Take only the region's N-th call on each thread, counted from 1
    #[arg(long, value_name = "N", requires = "region")]
    instance: Option<NonZeroU64>,
}

impl Limits {
    pub fn are_given(&self) -> bool {
        self.roi || self.from.is_some() || self.to.is_some() || self.region.is_some()
    }

    /// Exits on wrong usage.
    pub fn check(&self) {
        if self.from.zip(self.to).is_some_and(|(from, to)| from >= to) {
            clap::Error::raw(clap::error::ErrorKind::ValueValidation, "--from must be earlier than --to\n").exit();
        }
    }

    pub fn request(&self, ranks: Option<Ranks>) -> Request {
        let Self { roi, from, to, ref region, instance } = *self;
        Request { interest: roi, from, to, region: region.clone(), instance, ranks }
    }
}

pub fn serve(arguments: Arguments, bar: &Arc<Bar>) -> Result<(), Failure> {
    let Arguments { input, output, limits, ranks } = arguments;
    limits.check();
    let request = limits.request(ranks);
    let trace = input.open(bar)?;
    let selection = request.resolve(&trace)?;
    signals::remove_drafts_on_interruption()?;
    let whole = trace.duration;
    match trace.format {
        Format::Paraver => paraver::write_records(&trace, &trace.cut_records(&selection)?, &output)?,
        _ => write_as_its_kind(&trace.cut(&selection)?, &output)?,
    }
    bar.clear();
    let Window { from, to } = selection.window;
    let ranks = selection.ranks.map(|ranks| format!("; ranks {ranks} are numbered anew from 0")).unwrap_or_default();
    say(&format!("kept {} of {}, from {} on{ranks}", duration(to - from), duration(whole), duration(from)));
    Ok(())
}
