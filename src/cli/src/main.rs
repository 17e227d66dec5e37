//! The `kymo` command: arguments, progress and messages.

mod carried;
mod chop;
mod classify;
mod compare;
mod crew;
mod doctor;
mod histogram;
mod idealise;
mod input;
mod manuals;
mod pop;
mod progress;
mod reading;
mod recording;
mod results;
mod signals;
mod store;

use std::process::ExitCode;
use std::sync::Arc;

use clap::{Parser, Subcommand};

use crate::progress::Bar;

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
    /// Cut a trace to its region of interest, a time range, a region or some ranks
    Chop(chop::Arguments),
    /// Replay a trace on an ideal network, or on another one
    Idealise(idealise::Arguments),
    /// Give the POP efficiencies of one run, or of a scaling series
    Pop(pop::Arguments),
    /// Tabulate time and counts for each thread
    Histogram(histogram::Arguments),
    /// Sum the samples that kymo or perf took into classes of your choice
    Classify(classify::Arguments),
    /// Keep profiles by version and platform
    #[command(subcommand)]
    Store(store::Command),
    /// Say what got slower or faster
    Compare(compare::Arguments),
    /// Say what works on this machine, and what to do about the rest
    Doctor(doctor::Arguments),
}

/// Writes one line to stderr.
fn say(message: &str) {
    if !crew::is_helper() {
        kymo_launch::say(kymo_analysis::words::one_line(message));
    }
}

/// Runs a command that reads traces.
fn with_progress(serve: impl FnOnce(&Arc<Bar>) -> Result<(), Failure>) -> Result<ExitCode, Failure> {
    signals::end_quietly_on_closed_pipe()?;
    let bar = Arc::new(Bar::new());
    let outcome = serve(&bar);
    bar.clear();
    outcome.map(|()| ExitCode::SUCCESS)
}

fn main() -> ExitCode {
    let outcome = match Arguments::parse_from(recording::with_values_joined(std::env::args_os())).command {
        Command::Recording(command) => recording::execute(command),
        Command::Reading(command) => command.run(),
        Command::Chop(arguments) => with_progress(|bar| chop::serve(arguments, bar)),
        Command::Idealise(arguments) => with_progress(|bar| idealise::serve(arguments, bar)),
        Command::Pop(arguments) => with_progress(|bar| pop::serve(arguments, bar)),
        Command::Histogram(arguments) => with_progress(|bar| histogram::serve(arguments, bar)),
        Command::Classify(arguments) => with_progress(|bar| classify::serve(arguments, bar)),
        Command::Store(command) => with_progress(|bar| store::serve(command, bar)),
        Command::Compare(arguments) => with_progress(|bar| compare::serve(arguments, bar)),
        Command::Doctor(arguments) => with_progress(|bar| doctor::serve(arguments, bar)),
    };
    outcome.unwrap_or_else(|failure| {
        say(&failure.to_string());
        ExitCode::FAILURE
    })
}
