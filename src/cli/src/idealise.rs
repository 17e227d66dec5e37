//! `kymo idealise`.

use std::path::PathBuf;
use std::sync::Arc;

use kymo_analysis::caveats::of_replay;
use kymo_analysis::replay::dimemas::Configuration;
use kymo_analysis::replay::retime::Schedule;
use kymo_analysis::replay::template::Substitution;
use kymo_analysis::replay::{Network, bandwidth, latency};
use kymo_analysis::words::duration;
use kymo_export::{paraver, write_as_its_kind};
use kymo_trace::has_extension;
use serde_json::json;

use crate::input::{Input, template};
use crate::progress::Bar;
use crate::results::{print, write_json};
use crate::{Failure, say, signals};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// The trace to write: of the same kind, or Paraver's if it ends in .prv. Without it, only the runtime is given
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// What each message costs, such as 2us; a bare number is nanoseconds [default: 0]
    #[arg(long, value_name = "TIME", value_parser = latency, allow_hyphen_values = true)]
    latency: Option<f64>,
    /// Such as 12.5GB/s or 100Gbit/s; a bare number is MiB/s, and 0 is infinite [default: 0]
    #[arg(long, value_name = "RATE", value_parser = bandwidth, allow_hyphen_values = true)]
    bandwidth: Option<f64>,
    /// How many messages a rank can send, and receive, at once; 0 is any number [default: 1]
    #[arg(long, value_name = "N")]
    links: Option<u32>,
    /// The size from which a message waits for its receive [default: 32768]
    #[arg(long, value_name = "BYTES")]
    eager_limit: Option<u64>,
    /// A Dimemas configuration to take the network from. The flags above override it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// What @KEY@ in the configuration stands for
    #[arg(long, value_name = "KEY=VALUE", requires = "config")]
    set: Vec<Substitution>,
    /// Write the runtimes as JSON
    #[arg(long)]
    json: bool,
}

fn network(arguments: &Arguments) -> Result<Network, Failure> {
    let mut network = Network::ideal();
    if let Some(path) = &arguments.config {
        let configuration = Configuration::read(&template(path, &arguments.set)?)?;
        if !configuration.not_modelled.is_empty() {
            say(&format!(
                "{}: not modelled: {}",
                path.display(),
                Vec::from_iter(configuration.not_modelled).join(", ")
            ));
        }
        network = configuration.network;
    }
    Ok(Network {
        latency: arguments.latency.unwrap_or(network.latency),
        bandwidth: arguments.bandwidth.unwrap_or(network.bandwidth),
        links: arguments.links.map_or(network.links, |links| [links; 2]),
        eager_limit: arguments.eager_limit.unwrap_or(network.eager_limit),
        ..network
    })
}

pub fn serve(arguments: Arguments, bar: &Arc<Bar>) -> Result<(), Failure> {
    let network = network(&arguments)?;
    let trace = arguments.input.open(bar)?;
    let records = trace.whole_records()?;
    let schedule = Schedule::of(&records, &network)?;
    bar.clear();
    schedule.outcome.remarks.iter().chain(&of_replay(&trace)).for_each(|remark| say(remark));
    // A file that is cut off states a length that its replay can't be compared with.
    let reach = (0..records.objects.len()).map(|thread| records.end_of(thread)).max();
    let recorded = reach.filter(|_| !trace.unreadable.is_empty()).unwrap_or(trace.duration);
    let replayed = schedule.outcome.runtime;
    if let Some(output) = &arguments.output {
        signals::remove_drafts_on_interruption()?;
        if trace.paraver().is_some() || has_extension(output, "prv") {
            paraver::write_records(&trace, &schedule.apply(&records)?, output)?;
        } else {
            let (map, mut trace) = (schedule.timetable.into_map(&trace), trace);
            let Network { latency, bandwidth, .. } = network;
            let fact = format!(
                "replayed with a latency of {latency} ns and a bandwidth of {bandwidth} MiB/s, where 0 is infinite"
            );
            trace.processes.iter_mut().for_each(|process| _ = process.facts.insert("idealised".into(), fact.clone()));
            write_as_its_kind(&trace.retimed(map)?, output)?;
        }
    }
    let mut result = Vec::new();
    match arguments.json {
        true => write_json(&mut result, &json!({"recorded_runtime_ns": recorded, "runtime_ns": replayed}))?,
        false => {
            result = format!(
                "The run took {}. Its replay takes {} ({replayed} ns).\n",
                duration(recorded),
                duration(replayed)
            )
            .into()
        }
    }
    print(&result, bar)
}
