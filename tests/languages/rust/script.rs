//! The events of script.c.

use kymo::{Arg, Error, Event, Name, Phase, Scope};

fn regions() {
    let _solve = kymo::scope!(
        "solve",
        "cells" = -5_000_000_000_i64,
        "tolerance" = 0.125,
        "restart" = true,
        "method" = "Gauß–Seidel"
    );
    let _step = Name::new("Δt 步").scope();
    kymo::name!("residual").counter(0.5);
}

fn instants() -> Result<(), Error> {
    kymo::name!("converged").instant();
    Event::new(Phase::Instant, "checkpoint").scope(Scope::Process).record()?;
    Event::new(Phase::Instant, "epoch").scope(Scope::Global).record()?;
    kymo::pause();
    kymo::name!("unseen").instant();
    kymo::resume();
    Ok(())
}

fn events_with_ids() -> Result<(), Error> {
    for phase in [Phase::AsyncBegin, Phase::AsyncInstant, Phase::AsyncEnd] {
        Event::new(phase, "request").id(1).record()?;
    }
    for phase in [Phase::FlowBegin, Phase::FlowStep, Phase::FlowEnd] {
        Event::new(phase, "halo").id(2).record()?;
    }
    Event::new(Phase::ObjectCreated, "mesh").id(3).record()?;
    Event::new(Phase::ObjectSnapshot, "mesh").id(3).args(&[Arg::new("level", 4)]).record()?;
    Event::new(Phase::ObjectDestroyed, "mesh").id(3).record()
}

fn main() -> Result<(), Error> {
    kymo::name_process("simulation")?;
    kymo::name_thread("driver")?;
    regions();
    instants()?;
    events_with_ids()?;
    Event::new(Phase::Metadata, "build").args(&[Arg::new("debug", false)]).record()?;
    Event::new(Phase::Mark, "ready").record()?;
    Event::new(Phase::Complete, "kernel")
        .time_ns(1000)
        .duration_ns(250)
        .process(5_000_000)
        .thread(5_000_001)
        .record()?;
    kymo::flush()
}
