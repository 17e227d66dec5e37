//! The commands that start a program or look after its files.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use kymo_launch::{Request, recover, remove, run};
use kymo_measurement::settings::{MaxSize, OnFull};

use crate::Failure;
use crate::carried::PAYLOAD;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Record a program. Works inside mpirun or srun, and around them
    Run {
        /// The trace directory [default: $KYMO_OUTPUT, or a new kymo-<program>-<run>]
        #[arg(short, long, value_name = "DIR")]
        output: Option<PathBuf>,
        /// What a thread does when it records faster than the trace is written [default: wait]
        #[arg(long, value_name = "wait|drop")]
        on_full: Option<OnFull>,
        /// Stop the timeline at this size, such as 500MB, and keep only the profile from then on
        #[arg(long, value_name = "SIZE")]
        max_size: Option<MaxSize>,
        /// The program and its arguments
        #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
        command: Vec<OsString>,
    },
    /// Fold what killed processes left in their rings into their databases
    Recover {
        /// A trace directory, or one database
        trace: PathBuf,
    },
    /// Delete a trace, and its rings on this node
    Remove {
        /// A trace directory, or one database
        trace: PathBuf,
    },
    /// Lay out bin/, include/ and lib/
    Install {
        /// Where to, such as ~/.local
        #[arg(long, value_name = "DIR")]
        prefix: PathBuf,
    },
}

pub fn execute(command: Command) -> Result<ExitCode, Failure> {
    match command {
        Command::Run { output, on_full, max_size, command } => {
            return Ok(run(&PAYLOAD, &Request { command, output, on_full, max_size }));
        }
        Command::Recover { trace } => recover(&trace)?,
        Command::Remove { trace } => remove(&trace)?,
        Command::Install { prefix } => PAYLOAD.install(&prefix)?,
    }
    Ok(ExitCode::SUCCESS)
}
