//! The commands that read a trace.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use clap::{Args, Subcommand, ValueEnum};
use kymo_analysis::caveats::caveats;
use kymo_analysis::profile::Profile;
use kymo_analysis::summary::Summary;
use kymo_export::{chrome, dasf, dump, info, paraver, report, tables};
use kymo_trace::{At, Progress, Silent, Trace};

use crate::progress::Bar;
use crate::{Failure, carried, say, signals};

const STDOUT: &str = "standard output";
/// About where Perfetto and Paraver give up.
const LARGEST_VIEWABLE_BYTES: u64 = 1 << 30;

#[derive(Subcommand)]
pub enum Command {
    /// Say what a trace holds, and whether to trust it
    Info {
        #[command(flatten)]
        input: Input,
        /// Write JSON
        #[arg(long)]
        json: bool,
    },
    /// Say where the time went
    Report {
        #[command(flatten)]
        input: Input,
        /// Write JSON
        #[arg(long, conflicts_with = "csv")]
        json: bool,
        /// Write CSV
        #[arg(long)]
        csv: bool,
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
        #[arg(long, value_name = "FORMAT", ignore_case = true)]
        to: Format,
        /// The file to write; for csv, a directory
        #[arg(short, long, value_name = "OUT")]
        output: PathBuf,
    },
}

#[derive(Args)]
pub struct Input {
    /// A trace directory, one database, a DASF file or Chrome JSON
    trace: PathBuf,
    /// Which of the directory's runs to read, by its id [default: the newest]
    #[arg(long, value_name = "ID")]
    run: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    /// Tables for h5py and pandas
    Hdf5,
    /// Paraver's .prv, with its .pcf and .row
    Prv,
    /// The same tables as in HDF5, a file for each
    Csv,
    /// Trace Event JSON, for Perfetto and Chrome
    Chrome,
    /// DASF's event database
    Dasf,
}

impl Input {
    fn open(&self, progress: Arc<dyn Progress>) -> Result<Trace, Failure> {
        Ok(kymo_trace::open(&self.trace, self.run.as_deref(), progress)?)
    }
}

pub fn execute(command: Command) -> Result<ExitCode, Failure> {
    signals::end_quietly_on_closed_pipe()?;
    let bar = Arc::new(Bar::new());
    let outcome = serve(command, &bar);
    bar.clear();
    outcome.map(|()| ExitCode::SUCCESS)
}

fn serve(command: Command, bar: &Arc<Bar>) -> Result<(), Failure> {
    let (Command::Info { input, .. }
    | Command::Report { input, .. }
    | Command::Dump { input, .. }
    | Command::Convert { input, .. }) = &command;
    // A bar would tear the lines that go to the same terminal.
    let prints_as_it_reads = matches!(command, Command::Dump { .. }) && io::stdout().is_terminal();
    let trace = input.open(if prints_as_it_reads { Arc::new(Silent) } else { bar.clone() })?;
    bar.clear();
    if input.run.is_none() && !trace.other_runs.is_empty() {
        let (path, runs, id) = (input.trace.display(), trace.other_runs.len() + 1, &trace.run.id);
        say(&format!("{path} holds {runs} runs; this is the newest, {id}. `kymo info` lists them and --run picks one"));
    }
    if !matches!(command, Command::Info { .. }) {
        caveats(&trace).iter().for_each(|caveat| say(caveat));
    }
    let mut result = Vec::new();
    match command {
        Command::Info { json: true, .. } => write_json(&mut result, &Summary::of(&trace)?)?,
        Command::Info { .. } => result = info::text(&Summary::of(&trace)?).into(),
        Command::Report { json: true, .. } => write_json(&mut result, &Profile::of(&trace)?)?,
        Command::Report { csv: true, .. } => report::csv(&Profile::of(&trace)?, &mut result)?,
        Command::Report { .. } => result = report::table(&Profile::of(&trace)?).into(),
        Command::Dump { all, .. } => dump::write(&trace, all, io::stdout(), STDOUT.as_ref())?,
        Command::Convert { to, output, .. } => convert(&trace, to, &output, bar)?,
    }
    bar.clear();
    Ok(io::stdout().write_all(&result).at(STDOUT)?)
}

fn write_json(out: &mut Vec<u8>, value: &impl serde::Serialize) -> Result<(), Failure> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    Ok(writeln!(out)?)
}

fn convert(trace: &Trace, format: Format, output: &Path, bar: &Bar) -> Result<(), Failure> {
    signals::remove_drafts_on_interruption()?;
    let for_viewer = match format {
        Format::Hdf5 => tables::hdf5::write(trace, output, &carried::hdf5_plugin()?).map(|()| None),
        Format::Csv => tables::csv::write(trace, output).map(|()| None),
        Format::Dasf => dasf::write(trace, output).map(|()| None),
        Format::Prv => paraver::write(trace, output).map(|()| Some(paraver::records_path(output))),
        Format::Chrome => chrome::write(trace, output).map(|()| Some(output.into())),
    }?;
    bar.clear();
    if let Some(path) = for_viewer.filter(|path| path.metadata().is_ok_and(|file| file.len() > LARGEST_VIEWABLE_BYTES))
    {
        say(&format!("{} is over 1 GiB, which viewers may fail to open; kymo_pause() records less", path.display()));
    }
    Ok(())
}
