//! The commands that start a program or look after its files.

mod flags;
mod measurement;
mod showing;
mod words;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use kymo_launch::{Request, compile, recover, remove, run};

use self::flags::Flags;
pub use self::words::with_values_joined;
use crate::carried::PAYLOAD;
use crate::{Failure, manuals};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Record a program. Works inside mpirun or srun, and around them
    Run {
        /// The trace directory [default: $KYMO_OUTPUT, or a new kymo-<program>-<run>]
        #[arg(short, long, value_name = "DIR")]
        output: Option<PathBuf>,
        /// A measurement or its file [default: $KYMO_MEASUREMENT, the selected one, or `default`]
        #[arg(short, long, value_name = "NAME|FILE")]
        measurement: Option<String>,
        /// The program and its arguments
        #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
        command: Vec<OsString>,
        #[command(flatten)]
        flags: Flags,
    },
    /// Compile or link with the flags that the measurement needs
    Cc {
        /// A measurement or its file [default: $KYMO_MEASUREMENT, the selected one, or `default`]
        #[arg(short, long, value_name = "NAME|FILE")]
        measurement: Option<String>,
        /// The compiler and its arguments
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true, value_name = "COMPILER")]
        command: Vec<OsString>,
        #[command(flatten)]
        flags: Flags,
    },
    /// Create, change and select named sets of choices about what to record
    #[command(subcommand)]
    Measurement(measurement::Command),
    /// Fold what killed processes left in their rings into their databases
    Recover {
        /// A trace directory, or one database
        trace: PathBuf,
    },
    /// Delete a kymo trace with its rings on this node, or a .prv or .dim with its .pcf and .row
    Remove {
        /// A trace directory, one database, or a .prv, .prv.gz or .dim file
        trace: PathBuf,
        /// Succeed if there is no such trace
        #[arg(long)]
        missing_ok: bool,
    },
    /// Lay out bin/, include/, lib/ and share/
    Install {
        /// Where to, such as ~/.local
        #[arg(long, value_name = "DIR")]
        prefix: PathBuf,
    },
}

pub fn execute(command: Command) -> Result<ExitCode, Failure> {
    match command {
        Command::Run { output, measurement, command, flags: Flags(flags) } => {
            return Ok(run(&PAYLOAD, &Request { command, output, measurement, flags }));
        }
        Command::Cc { measurement, command, flags: Flags(flags) } => {
            return Ok(compile(&PAYLOAD, &Request { command, output: None, measurement, flags }));
        }
        Command::Measurement(command) => return measurement::execute(command),
        Command::Recover { trace } => recover(&trace)?,
        Command::Remove { trace, missing_ok } => remove(&trace, missing_ok)?,
        Command::Install { prefix } => PAYLOAD.install(&prefix, &manuals::files()?)?,
    }
    Ok(ExitCode::SUCCESS)
}
