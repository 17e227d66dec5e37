//! `kymo convert`.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use kymo_analysis::caveats::is_profile_only;
use kymo_analysis::profile::threads::help_sum_threads;
use kymo_export::{chrome, cubex, dasf, folded, otf2, paraver, perfetto, tables, tau};
use kymo_trace::{At, Error, Name, Trace};

use super::report::Detail;
use super::with_timeline;
use crate::crew::for_lead_alone;
use crate::input::EventChoice;
use crate::progress::Bar;
use crate::{Failure, carried, say, signals};

/// About where Perfetto and Paraver give up.
const LARGEST_VIEWABLE_BYTES: u64 = 1 << 30;

#[derive(Args)]
pub struct Arguments {
    /// The format to write [default: what the measurement's `trace` names, or else its `profile`]
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    to: Option<Format>,
    /// The file to write; for csv, parquet, otf2 and tau, a directory
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    #[command(flatten, next_help_heading = "For tau, merged, sqlite and cubex")]
    detail: Detail,
    #[command(flatten, next_help_heading = "For folded")]
    event: EventChoice,
}

impl Arguments {
    /// Exits on wrong usage. No measurement names `folded`.
    pub fn check(&self) {
        if self.event.event.is_some() && !matches!(self.to, Some(Format::Folded)) {
            clap::Error::raw(clap::error::ErrorKind::ArgumentConflict, "--event is only for --to folded\n").exit();
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// Tables for h5py and pandas
    Hdf5,
    /// Paraver's .prv, with its .pcf and .row
    Prv,
    /// The same tables as in HDF5, a file for each
    Csv,
    /// The same tables, split by process, for pandas, DuckDB, Dask and Spark
    Parquet,
    /// Trace Event JSON, for Perfetto and Chrome
    Chrome,
    /// Perfetto's own format, for traces that are too large for JSON
    Perfetto,
    /// An OTF2 archive, for Vampir and Scalasca
    Otf2,
    /// DASF's event database
    Dasf,
    /// TAU's profile.N.C.T for each thread, for ParaProf and Hatchet
    Tau,
    /// The same in one tauprofile.xml
    Merged,
    /// The same as a trial in TAU's SQLite database
    Sqlite,
    /// A call tree for Cube
    Cubex,
    /// The stacks of samples, for flame graph tools
    Folded,
    #[value(hide = true)]
    Slog2,
}

impl Format {
    fn is_profile(self) -> bool {
        matches!(self, Self::Tau | Self::Merged | Self::Sqlite | Self::Cubex)
    }
}

/// The format that a trace's measurement names.
fn measured_format(trace: &Trace, path: &Path) -> Result<Format, Error> {
    let refusal = |cause: &str| Error::new(path, format_args!("{cause}; say which to write with --to"));
    let measurement = trace.measurement.as_ref().ok_or_else(|| refusal("it has no measurement to name a format"))?;
    let mut names = ["trace", "profile"].into_iter().filter_map(|attribute| measurement.text(attribute));
    let name = names.find(|name| !matches!(*name, "msgpack" | "none"));
    let name = name.ok_or_else(|| refusal("neither `trace` nor `profile` of its measurement names a format"))?;
    Format::from_str(name, true).map_err(|_| refusal(&format!("its measurement names the unknown format {name:?}")))
}

pub fn serve(arguments: &Arguments, trace: Trace, path: &Path, bar: &Bar) -> Result<(), Failure> {
    let Arguments { to, output, detail, event } = arguments;
    let format = to.map_or_else(|| measured_format(&trace, path), Ok)?;
    if trace.has_only_samples() && matches!(format, Format::Prv) {
        say("Paraver's records get each sample's time and function, but not its stack, event or weight");
    }
    let trace = match format {
        Format::Hdf5 => for_lead_alone(trace, "HDF5"),
        Format::Otf2 => for_lead_alone(trace, "OTF2"),
        Format::Folded => for_lead_alone(trace, "folded stacks"),
        _ if trace.has_only_samples() => for_lead_alone(trace, "a trace of only samples"),
        _ => Some(trace),
    };
    let Some(trace) = trace else { return Ok(()) };
    let profiles = if matches!(format, Format::Cubex) { "Cube's profiles" } else { "TAU's profiles" };
    let trace = &match format {
        Format::Folded | Format::Slog2 => trace,
        Format::Hdf5 | Format::Csv | Format::Parquet if trace.has_only_samples() && !is_profile_only(&trace) => trace,
        _ if !format.is_profile() => with_timeline(trace)?,
        _ if trace.has_only_samples() => {
            let cause =
                format!("it has only samples, which kymo does not put into {profiles}; the nearest is --to folded");
            return Err(Error::new(&trace.path, cause).into());
        }
        _ => trace,
    };
    if format.is_profile() && trace.names.iter().any(Name::is_metric) {
        say(&format!("{profiles} get only TIME; `kymo report --csv` has the other metrics"));
    }
    let comm_matrix = detail.has_comm_matrix(trace);
    let options = || detail.longest(trace, path).map(|longest| tau::Options { longest, comm_matrix });
    if matches!(format, Format::Cubex) && options()?.longest < 2 {
        say("without call paths the tree is flat, and Cube shows exclusive time as inclusive; see --callpath");
    }
    signals::remove_drafts_on_interruption()?;
    let for_viewer = match format {
        _ if format.is_profile() && trace.crew.is_helper() => help_sum_threads(trace).map(|()| None),
        Format::Hdf5 => tables::hdf5::write(trace, output, carried::hdf5_plugin().at(output)?).map(|()| None),
        Format::Csv => tables::csv::write(trace, output).map(|()| None),
        Format::Parquet => tables::parquet::write(trace, output).map(|()| None),
        Format::Dasf => dasf::write(trace, output).map(|()| None),
        Format::Prv => paraver::write(trace, output).map(|()| Some(paraver::records_path(output))),
        Format::Chrome => chrome::write(trace, output).map(|()| Some(output.into())),
        Format::Perfetto => perfetto::write(trace, output).map(|()| Some(output.into())),
        Format::Otf2 => otf2::write(trace, output).map(|()| None),
        Format::Tau => tau::write(trace, output, options()?).map(|()| None),
        Format::Merged => tau::write_merged(trace, output, options()?).map(|()| None),
        Format::Sqlite => tau::write_sqlite(trace, output, options()?).map(|()| None),
        Format::Cubex => cubex::write(trace, output, options()?.longest).map(|()| None),
        Format::Folded => folded::write(event.of(trace)?, output).map(|()| None),
        Format::Slog2 => return Err("kymo does not write slog2; the nearest is --to otf2".into()),
    }?;
    bar.clear();
    if let Some(path) = for_viewer.filter(|path| path.metadata().is_ok_and(|file| file.len() > LARGEST_VIEWABLE_BYTES))
    {
        say(&format!("{} is over 1 GiB, which viewers may fail to open; `kymo chop` cuts a trace", path.display()));
    }
    Ok(())
}
