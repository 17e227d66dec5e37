//! The hierarchy of efficiencies, for a run and against the reference of its series.

use serde::Serialize;

use super::{Run, ThreadTimes};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Model {
    /// An efficiency is the product of those under it.
    Multiplicative,
    /// Its loss is the sum of theirs.
    Additive,
}

/// Which series a metric says something about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Concern {
    Any,
    Threads,
    Scaling,
    /// It divides the same losses in another way, and is not in the hierarchy.
    Aside,
}

#[derive(Clone, Copy)]
pub struct Metric {
    pub key: &'static str,
    /// Indented by its place in the hierarchy of a run with threads.
    pub label: &'static str,
    concern: Concern,
    pub value: Option<f64>,
}

/// The mean and the largest.
fn spread(values: impl Iterator<Item = f64> + Clone) -> (f64, f64) {
    (values.clone().sum::<f64>() / values.clone().count() as f64, values.fold(0.0, f64::max))
}

/// Useful time, instructions and cycles. Without readings the last two are not numbers.
fn work(run: &Run) -> [f64; 3] {
    let sum = |part: fn(&ThreadTimes) -> u64| run.threads().map(|thread| part(thread) as f64).sum::<f64>();
    [sum(|own| own.useful_ns), sum(|own| own.useful_instructions), sum(|own| own.useful_cycles)]
        .map(|sum| if sum > 0.0 { sum } else { f64::NAN })
}

pub fn metrics(run: &Run, reference: &Run, model: Model) -> Vec<Metric> {
    use Concern::*;
    let (runtime, ideal) = (run.runtime as f64, run.ideal_runtime.map_or(f64::NAN, |ideal| ideal as f64));
    let over_ranks = |part: &dyn Fn(&[ThreadTimes]) -> f64| spread(run.ranks.iter().map(|threads| part(threads)));
    let (useful, most_useful) = spread(run.threads().map(|thread| thread.useful_ns as f64));
    let mean_in_openmp = |threads: &mut dyn Iterator<Item = &ThreadTimes>| {
        let (sum, count) =
            threads.fold((0.0, 0.0), |(sum, count), own| (sum + own.openmp_useful_ns as f64, count + 1.0));
        sum / count
    };
    let (outside, most_outside) =
        over_ranks(&|threads| (threads[0].serial_useful_ns + threads[0].openmp_runtime_ns) as f64);
    // What would be useful if the other threads worked through the serial parts.
    let unidle = mean_in_openmp(&mut run.threads()) + over_ranks(&|threads| threads[0].serial_useful_ns as f64).0;
    let region_loss =
        over_ranks(&|threads| threads[0].openmp_runtime_ns as f64 - mean_in_openmp(&mut threads.iter())).0;
    let pick =
        |part: f64, whole: f64| if model == Model::Additive { 1.0 - (whole - part) / runtime } else { part / whole };
    let (region, serial) = match model {
        Model::Multiplicative => (unidle / outside, useful / unidle),
        Model::Additive => (pick(outside - region_loss, outside), pick(useful, outside - region_loss)),
    };
    let ([time, instructions, cycles], [time_then, instructions_then, cycles_then]) = (work(run), work(reference));
    let rows = [
        ("global_efficiency", "Global efficiency", Scaling, useful / runtime * time_then / time),
        ("parallel_efficiency", " Parallel efficiency", Any, useful / runtime),
        ("process_efficiency", "  Process efficiency", Threads, outside / runtime),
        ("load_balance", "   Load balance", Any, pick(outside, most_outside)),
        ("communication_efficiency", "   Communication efficiency", Any, most_outside / runtime),
        ("serialisation_efficiency", "    Serialisation efficiency", Any, pick(most_outside, ideal)),
        ("transfer_efficiency", "    Transfer efficiency", Any, ideal / runtime),
        ("thread_efficiency", "  Thread efficiency", Threads, pick(useful, outside)),
        ("openmp_region_efficiency", "   OpenMP region efficiency", Threads, region),
        ("serial_region_efficiency", "   Serial region efficiency", Threads, serial),
        ("computation_scaling", " Computation scaling", Scaling, time_then / time),
        ("instruction_scaling", "  Instruction scaling", Scaling, instructions_then / instructions),
        ("ipc_scaling", "  IPC scaling", Scaling, instructions / cycles / (instructions_then / cycles_then)),
        ("frequency_scaling", "  Frequency scaling", Scaling, cycles / time / (cycles_then / time_then)),
        ("speedup", "Speed-up", Scaling, reference.runtime as f64 / runtime),
        ("hybrid_load_balance", "", Aside, useful / most_useful),
        ("hybrid_communication_efficiency", "", Aside, most_useful / runtime),
        ("openmp_load_balance", "", Aside, useful / most_useful / (outside / most_outside)),
        ("openmp_communication_efficiency", "", Aside, most_useful / most_outside),
    ];
    rows.map(|(key, label, concern, value)| Metric {
        key,
        label,
        concern,
        value: Some(value).filter(|value| value.is_finite()),
    })
    .into()
}

/// The metrics that say something about a series: each with its depth among those, and for every run.
pub fn shown(runs: &[Run], model: Model) -> Vec<(usize, Vec<Metric>)> {
    let columns = Vec::from_iter(runs.iter().map(|run| metrics(run, &runs[0], model)));
    let rows = (0..columns.first().map_or(0, Vec::len)).map(|row| Vec::from_iter(columns.iter().map(|own| own[row])));
    let is_shown = |row: &Vec<Metric>| match row[0].concern {
        Concern::Any => true,
        Concern::Threads => runs.iter().map(Run::size).any(|(ranks, threads)| ranks < threads),
        Concern::Scaling => runs.len() > 1 && row.iter().any(|metric| metric.value.is_some()),
        Concern::Aside => false,
    };
    // The indents of the rows that the present one is under.
    let mut above = Vec::new();
    let with_depth = |row: Vec<Metric>| {
        let indent = row[0].label.len() - row[0].label.trim_start().len();
        above.retain(|&outer| outer < indent);
        above.push(indent);
        (above.len() - 1, row)
    };
    rows.filter(is_shown).map(with_depth).collect()
}
