//! `--mpi`: the life of a process that shares a command's work with others.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clap::Args;
use kymo_mpi::World;
use kymo_trace::Trace;
use kymo_trace::crew::Crew;

use crate::progress::Bar;
use crate::{Failure, say, with_progress};

static IS_HELPER: AtomicBool = AtomicBool::new(false);

/// A helper says and prints nothing. What it found, or why it failed, goes to the lead.
pub fn is_helper() -> bool {
    IS_HELPER.load(Relaxed)
}

/// For work that can't be shared out. A helper gets `None`.
pub fn for_lead_alone(trace: Trace, work: &str) -> Option<Trace> {
    if trace.crew.size() > 1 {
        say(&format!("for {work}, --mpi shares out only the opening of the trace; the first rank does the rest"));
    }
    (!trace.crew.is_helper()).then(|| trace.without_crew())
}

#[derive(Args)]
pub struct Sharing {
    /// Under mpirun or srun, share the work between the ranks [default library: the launcher's own]
    #[arg(long, value_name = "LIBRARY", num_args = 0..=1, require_equals = true)]
    mpi: Option<Option<PathBuf>>,
}

impl Sharing {
    pub const NONE: Self = Self { mpi: None };

    pub fn run(&self, serve: impl FnOnce(&Crew, &Arc<Bar>) -> Result<(), Failure>) -> Result<ExitCode, Failure> {
        let Some(library) = &self.mpi else { return with_progress(|bar| serve(&Crew::default(), bar)) };
        let world = Arc::new(World::join(library.as_deref())?);
        let crew = Crew::new(world.clone());
        IS_HELPER.store(crew.is_helper(), Relaxed);
        let outcome = with_progress(|bar| serve(&crew, bar).and_then(|()| Ok(crew.finish()?)));
        match outcome {
            Err(failure) if crew.is_helper() => {
                crew.give_up(&failure.to_string());
                // The lead ends the job, once it has removed what it began to write.
                loop {
                    std::thread::park();
                }
            }
            Err(failure) if crew.size() > 1 => {
                say(&failure.to_string());
                world.abort();
                Ok(ExitCode::FAILURE)
            }
            outcome => {
                world.leave();
                outcome
            }
        }
    }
}
