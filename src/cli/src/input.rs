//! The trace that a command is given.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use kymo_analysis::caveats::{caveats, require_timeline};
use kymo_analysis::replay::template::{Substitution, Template};
use kymo_analysis::samples::Chosen;
use kymo_trace::crew::Crew;
use kymo_trace::{Progress, Trace};

use crate::progress::Bar;
use crate::{Failure, say};

#[derive(Args)]
pub struct Input {
    /// A trace directory, one database, a Paraver trace, a DASF file, Chrome JSON or `perf script` text
    pub trace: PathBuf,
    /// Which of the directory's runs to read, by its id [default: the newest]
    #[arg(long, value_name = "ID")]
    pub run: Option<String>,
}

impl Input {
    /// Opens a trace that must have a timeline, and says what it lacks.
    pub fn open(&self, bar: &Arc<Bar>) -> Result<Trace, Failure> {
        let trace = self.open_quietly(bar)?;
        require_timeline(&trace, &self.trace)?;
        warn(&trace);
        Ok(trace)
    }

    pub fn open_quietly(&self, bar: &Arc<Bar>) -> Result<Trace, Failure> {
        Ok(self.announce(kymo_trace::open(&self.trace, self.run.as_deref(), bar.clone())?, bar))
    }

    pub fn open_samples(&self, bar: &Arc<Bar>) -> Result<Trace, Failure> {
        Ok(self.announce(kymo_trace::open_samples(&self.trace, self.run.as_deref(), bar.clone())?, bar))
    }

    /// A helper that has no part in this trace gets `None`.
    pub fn open_together(&self, crew: &Crew, progress: Arc<dyn Progress>, bar: &Bar) -> Result<Option<Trace>, Failure> {
        let trace = kymo_trace::open_together(&self.trace, self.run.as_deref(), progress, crew)?;
        if trace.as_ref().is_some_and(|trace| trace.crew.size() < crew.size()) {
            say("--mpi shares out only kymo's own traces; the first rank reads this one alone");
        }
        Ok(trace.map(|trace| self.announce(trace, bar)))
    }

    fn announce(&self, trace: Trace, bar: &Bar) -> Trace {
        bar.clear();
        if self.run.is_none() && !trace.other_runs.is_empty() {
            let (path, runs, id) = (self.trace.display(), trace.other_runs.len() + 1, &trace.run.id);
            say(&format!(
                "{path} holds {runs} runs; this is the newest, {id}. `kymo info` lists them and --run picks one"
            ));
        }
        trace
    }
}

/// A configuration with its `@KEY@`s filled in.
pub fn template(path: &Path, substitutions: &[Substitution]) -> kymo_trace::Result<Template> {
    let template = Template::read(path, substitutions)?;
    template.unused.iter().for_each(|key| say(&format!("{} has no @{key}@", path.display())));
    Ok(template)
}

pub fn warn(trace: &Trace) {
    caveats(trace).iter().for_each(|caveat| say(caveat));
}

#[derive(Args)]
pub struct EventChoice {
    /// Whose samples to take, such as cycles or page-faults [default: the event with the most]
    #[arg(long, value_name = "NAME")]
    pub event: Option<String>,
}

impl EventChoice {
    /// Says what the default leaves out.
    pub fn of<'a>(&self, trace: &'a Trace) -> Result<Chosen<'a>, Failure> {
        let chosen = Chosen::of(trace, self.event.as_deref())?;
        chosen.left_out().filter(|_| self.event.is_none()).iter().for_each(|remark| say(remark));
        Ok(chosen)
    }
}
