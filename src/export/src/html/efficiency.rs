//! The POP table of the page's runs.

use kymo_analysis::caveats::{of_replay, require_timeline};
use kymo_analysis::pop::Run;
use kymo_analysis::pop::metrics::{Concern, Metric, Model, metrics};
use kymo_analysis::replay::Network;
use kymo_trace::Trace;
use serde_json::{Value, json};

#[derive(Default)]
pub struct Series {
    runs: Vec<Run>,
    remarks: Vec<String>,
}

impl Series {
    /// A trace that can't be judged only leaves a remark. One thread alone has nothing to judge.
    pub fn add(&mut self, trace: &Trace, has_company: bool) {
        let has_timeline = require_timeline(trace, &trace.path);
        if !has_company && (trace.threads.len() < 2 || has_timeline.is_err()) {
            return;
        }
        let name = if has_company { format!("{}: ", trace.path.display()) } else { "Note: ".into() };
        match has_timeline.and_then(|()| Run::of(&*trace.whole_records()?, false, &Network::ideal())) {
            Ok(run) => {
                self.remarks
                    .extend(run.remarks.iter().chain(&of_replay(trace)).map(|remark| format!("{name}{remark}.")));
                self.runs.push(run);
            }
            Err(cause) => self.remarks.push(format!("No efficiencies for {cause}.")),
        }
    }

    pub fn into_table(mut self) -> Value {
        self.runs.sort_by_key(|run| (run.size(), run.trace.clone()));
        let runs = &self.runs;
        let columns: Vec<_> = runs.iter().map(|run| metrics(run, &runs[0], Model::Multiplicative)).collect();
        let values = |row: usize| columns.iter().map(move |column| column[row].value);
        let is_shown = |&(row, metric): &(usize, &Metric)| match metric.concern {
            Concern::Any => true,
            Concern::Threads => runs.iter().map(Run::size).any(|(ranks, threads)| ranks < threads),
            Concern::Scaling => runs.len() > 1 && values(row).any(|value| value.is_some()),
            Concern::Aside => false,
        };
        // The indents of the rows that the present one is under.
        let mut above = Vec::new();
        let rows = columns.iter().take(1).flatten().enumerate().filter(is_shown).map(|(row, metric)| {
            let label = metric.label.trim_start();
            let indent = metric.label.len() - label.len();
            above.retain(|&outer| outer < indent);
            above.push(indent);
            json!({"key": metric.key, "label": label, "depth": above.len() - 1, "values": Vec::from_iter(values(row))})
        });
        let heading = |run: &Run| {
            json!({
                "trace": run.trace.to_string_lossy(),
                "ranks": run.size().0,
                "threads": run.size().1,
                "runtime_ns": run.runtime,
                "ideal_runtime_ns": run.ideal_runtime,
            })
        };
        json!({"metrics": Vec::from_iter(rows), "runs": Vec::from_iter(runs.iter().map(heading)), "remarks": self.remarks})
    }
}
