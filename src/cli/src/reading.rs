//! The commands that read a trace.

mod convert;
mod page;
mod report;

use std::io::{self, IsTerminal};
use std::process::ExitCode;
use std::sync::Arc;

use clap::Subcommand;
use kymo_analysis::caveats::{is_profile_only, require_timeline};
use kymo_analysis::summary::Summary;
use kymo_export::{dump, info};
use kymo_measurement::{ATTRIBUTES, Attribute, Measurement};
use kymo_trace::crew::Crew;
use kymo_trace::{Progress, Silent, Trace};

use crate::Failure;
use crate::crew::Sharing;
use crate::input::{Input, warn};
use crate::progress::Bar;
use crate::results::{STDOUT, print, write_json};

#[derive(Subcommand)]
pub enum Command {
    /// Say what a trace holds, and whether to trust it
    Info {
        #[command(flatten)]
        input: Input,
        /// Write JSON
        #[arg(long)]
        json: bool,
        /// Add the MD5 of the file, as it is stored
        #[arg(long)]
        md5: bool,
    },
    /// Say where the time went
    Report {
        #[command(flatten)]
        input: Input,
        #[command(flatten)]
        arguments: report::Arguments,
        #[command(flatten)]
        page: page::Page,
        #[command(flatten)]
        sharing: Sharing,
    },
    /// Write every event as a line of JSON
    Dump {
        #[command(flatten)]
        input: Input,
        /// Add the recorder's own marks: pauses, stalls, gaps and refused names
        #[arg(long)]
        all: bool,
    },
    /// Write a trace in another format
    Convert {
        #[command(flatten)]
        input: Input,
        #[command(flatten)]
        sharing: Sharing,
        #[command(flatten)]
        arguments: convert::Arguments,
    },
}

impl Command {
    /// Wrong usage is refused first, before MPI is started or a trace is read.
    pub fn run(&self) -> Result<ExitCode, Failure> {
        let sharing = match self {
            Self::Report { sharing, arguments, .. } => {
                arguments.check();
                sharing
            }
            Self::Convert { sharing, arguments, .. } => {
                arguments.check();
                sharing
            }
            Self::Info { .. } | Self::Dump { .. } => &Sharing::NONE,
        };
        sharing.run(|crew, bar| serve(self, crew, bar))
    }
}

fn serve(command: &Command, crew: &Crew, bar: &Arc<Bar>) -> Result<(), Failure> {
    if let Command::Report { input, arguments, page: page::Page { more, html: Some(output) }, .. } = command {
        return page::serve(input, more, arguments, output, crew, bar);
    }
    let (Command::Info { input, .. }
    | Command::Report { input, .. }
    | Command::Dump { input, .. }
    | Command::Convert { input, .. }) = command;
    // A bar would tear the lines that go to the same terminal.
    let prints_as_it_reads = matches!(command, Command::Dump { .. }) && io::stdout().is_terminal();
    let progress: Arc<dyn Progress> = if prints_as_it_reads { Arc::new(Silent) } else { bar.clone() };
    let Some(trace) = input.open_together(crew, progress, bar)? else { return Ok(()) };
    if !matches!(command, Command::Info { .. }) {
        warn(&trace);
    }
    let mut result = Vec::new();
    match command {
        Command::Info { json, md5, .. } => {
            let summary = Summary { md5: md5.then(|| trace.md5()).transpose()?, ..Summary::of(&trace)? };
            match json {
                true => write_json(&mut result, &summary)?,
                false => result = info::text(&summary, &changed_attributes(&trace)).into(),
            }
        }
        Command::Report { arguments, .. } => report::serve(arguments, trace, &input.trace, &mut result, bar)?,
        Command::Dump { all, .. } => dump::write(&with_timeline(trace)?, *all, io::stdout(), STDOUT.as_ref())?,
        Command::Convert { arguments, .. } => convert::serve(arguments, trace, &input.trace, bar)?,
    }
    print(&result, bar)
}

/// For the outputs that hold events, in which samples are instants.
fn with_timeline(trace: Trace) -> kymo_trace::Result<Trace> {
    if trace.has_only_samples() && !is_profile_only(&trace) {
        trace.samples_as_instants()
    } else {
        require_timeline(&trace, &trace.path).map(|()| trace)
    }
}

/// Those of the trace's measurement that differ from their defaults.
fn changed_attributes(trace: &Trace) -> Vec<&str> {
    let defaults = Measurement::new("");
    let is_changed = |attribute: &&Attribute| {
        let value = trace.measurement.as_ref().and_then(|measurement| measurement.attributes.get(attribute.name));
        value.is_some_and(|value| *value != defaults.value(attribute))
    };
    ATTRIBUTES.iter().filter(is_changed).map(|attribute| attribute.name).collect()
}
