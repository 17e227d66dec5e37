//! `kymo report`.

use std::path::Path;

use clap::Args;
use kymo_analysis::call_paths::{self, DEFAULT_LONGEST};
use kymo_analysis::caveats::{is_profile_only, require_timeline};
use kymo_analysis::diagnosis::Examination;
use kymo_analysis::memory::Memory;
use kymo_analysis::metrics;
use kymo_analysis::profile::Profile;
use kymo_analysis::samples::Functions;
use kymo_analysis::verdict::Verdict;
use kymo_export::report::{self, Section};
use kymo_trace::excerpt::Ranks;
use kymo_trace::{Error, Trace};
use serde::Serialize;

use crate::Failure;
use crate::chop::Limits;
use crate::crew::for_lead_alone;
use crate::histogram::report_openmp;
use crate::input::EventChoice;
use crate::progress::Bar;
use crate::results::{print, write_json};

#[derive(Args)]
pub struct Arguments {
    /// Write JSON, which has every table
    #[arg(long, conflicts_with = "csv")]
    json: bool,
    /// Write CSV: the regions, or the one other table that is asked for
    #[arg(long)]
    csv: bool,
    /// Add the call tree: the time by chain of regions
    #[arg(long, alias = "call-tree")]
    call_paths: bool,
    /// Add the time by the place that calls came from, for a trace recorded with --callsite
    #[arg(long, alias = "callsite")]
    call_sites: bool,
    /// Give the efficiency of each OpenMP parallel region instead
    #[arg(long, conflicts_with_all = ["call_paths", "call_sites", "callpath", "comm_matrix"])]
    openmp: bool,
    #[command(flatten)]
    detail: Detail,
    #[command(flatten)]
    event: EventChoice,
    #[command(flatten)]
    limits: Limits,
    /// Keep these ranks, such as 0,2-5
    #[arg(long, value_name = "LIST")]
    ranks: Option<Ranks>,
}

impl Arguments {
    /// Exits on wrong usage.
    pub fn check(&self) {
        self.limits.check();
        let tables = [self.call_paths || self.detail.callpath > Some(1), self.call_sites, self.detail.comm_matrix];
        if self.csv && tables.into_iter().filter(|&is_wanted| is_wanted).count() > 1 {
            let cause = "CSV holds one table: give only one of --call-paths, --call-sites and --comm-matrix\n";
            clap::Error::raw(clap::error::ErrorKind::ArgumentConflict, cause).exit();
        }
    }

    /// The part of the trace that the flags ask for. Ranks keep their numbers, and times start at 0.
    pub fn narrow(&self, trace: Trace) -> Result<Trace, Error> {
        if !self.limits.are_given() && self.ranks.is_none() {
            return Ok(trace);
        }
        if self.limits.are_given() || !is_profile_only(&trace) {
            require_timeline(&trace, &trace.path)?;
        }
        let selection = self.limits.request(self.ranks.clone()).resolve(&trace)?;
        trace.narrowed(&selection)
    }
}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    examination: Examination<'a>,
    #[serde(flatten)]
    functions: Functions<'a>,
    memory: Option<Memory<'a>>,
}

/// What a profile keeps apart, where that is not as its measurement says.
#[derive(Args)]
pub struct Detail {
    /// The longest chain of regions to keep apart; 0 is flat [default: the measurement's]
    #[arg(long, value_name = "N")]
    callpath: Option<u32>,
    /// Add the messages and bytes for each pair of ranks
    #[arg(long)]
    comm_matrix: bool,
}

fn is_on(trace: &Trace, attribute: &str) -> bool {
    trace.measurement.as_ref().is_some_and(|measurement| measurement.is_on(attribute))
}

impl Detail {
    pub fn longest(&self, trace: &Trace, path: &Path) -> Result<u32, Error> {
        call_paths::longest(trace, self.callpath).map_err(|cause| Error::new(path, cause))
    }

    pub fn has_comm_matrix(&self, trace: &Trace) -> bool {
        self.comm_matrix || is_on(trace, "comm_matrix")
    }
}

pub fn serve(arguments: &Arguments, trace: Trace, path: &Path, out: &mut Vec<u8>, bar: &Bar) -> Result<(), Failure> {
    let Arguments { json, csv, call_paths, call_sites, openmp, ref detail, ref event, .. } = *arguments;
    let Some(trace) = (if openmp { for_lead_alone(trace, "--openmp") } else { Some(trace) }) else { return Ok(()) };
    let trace = &arguments.narrow(trace)?;
    if openmp {
        require_timeline(trace, path)?;
        if !json && !csv {
            print((report::opening(&Verdict::of(trace.whole().0)?, &[]) + "\n").as_bytes(), bar)?;
        }
        return report_openmp(trace, json, csv, bar);
    }
    let mut longest = detail.longest(trace, path)?;
    if call_paths && longest <= 1 {
        let wanted = Detail { callpath: Some(DEFAULT_LONGEST), ..*detail };
        longest = wanted.longest(trace, path)?;
    }
    let wants_samples = !trace.samples.events.is_empty() && (!csv || trace.has_only_samples()) || event.event.is_some();
    let functions = if wants_samples { Functions::of(event.of(trace)?)? } else { Functions::default() };
    let examine = |longest| {
        let mut examination = Examination::of(trace, longest)?;
        metrics::add_to(&mut examination.profile.regions, trace).map(|()| examination)
    };
    if json {
        return write_json(out, &Report { examination: examine(longest)?, functions, memory: Memory::of(trace) });
    }
    // Each with whether a flag asks for it, and whether the measurement does. Every run has the default `callpath`.
    let wishes = [
        (Section::CallPaths, call_paths || detail.callpath > Some(1), longest > 1 && longest != DEFAULT_LONGEST),
        (Section::CallSites, call_sites, is_on(trace, "callsite")),
        (Section::CommMatrix, detail.comm_matrix, detail.has_comm_matrix(trace)),
    ];
    let is_wanted = |(section, by_flag, by_measurement)| (by_flag || by_measurement && !csv).then_some(section);
    let sections: Vec<_> = wishes.into_iter().filter_map(is_wanted).collect();
    let has_only_samples = trace.has_only_samples();
    if has_only_samples && wishes.iter().any(|(_, by_flag, _)| *by_flag) {
        let cause = "it has only samples, and no regions or messages; `kymo convert --to folded` gives its stacks";
        return Err(Error::new(&trace.path, cause).into());
    }
    let longest = if sections.contains(&Section::CallPaths) { longest } else { 0 };
    if csv && has_only_samples {
        report::samples_csv(&functions, out)?;
    } else if csv {
        let mut profile = Profile::with_call_paths(trace, longest)?;
        metrics::add_to(&mut profile.regions, trace)?;
        report::csv(&profile, sections.first().copied(), out)?;
    } else {
        let Examination { verdict, diagnosis, profile } = examine(longest)?;
        let parts = [
            Some(report::opening(&verdict, &diagnosis.findings)),
            (!has_only_samples).then(|| report::table(&profile, &sections)),
            Some(report::diagnosis_tables(&diagnosis)),
            Some(report::samples_tables(&functions, has_only_samples)),
            Memory::of(trace).as_ref().map(report::memory_tables),
        ];
        *out = Vec::from_iter(parts.into_iter().flatten().filter(|part| !part.is_empty())).join("\n").into();
    }
    Ok(())
}
