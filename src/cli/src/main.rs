//! The `kymo` command: arguments, progress and messages.

mod carried;
mod progress;
mod reading;
mod recording;
mod signals;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Records what a parallel program does, and says where the time went.
#[derive(Parser)]
#[command(name = "kymo", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Recording(recording::Command),
    #[command(flatten)]
    Reading(reading::Command),
}

/// Writes one line to stderr. If that fails, there is nowhere left to say so.
fn say(message: &str) {
    let _ = writeln!(io::stderr(), "kymo: {}", kymo_analysis::words::one_line(message));
}

fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Recording(command) => recording::execute(command),
        Command::Reading(command) => reading::execute(command),
    };
    outcome.unwrap_or_else(|failure| {
        say(&failure.to_string());
        ExitCode::FAILURE
    })
}
