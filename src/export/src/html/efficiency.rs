//! The POP table of the page's runs.

use kymo_analysis::caveats::{of_replay, require_timeline};
use kymo_analysis::pop::Run;
use kymo_analysis::pop::metrics::{Model, shown};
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
        let rows = shown(runs, Model::Multiplicative).into_iter().map(|(depth, row)| {
            let values = Vec::from_iter(row.iter().map(|metric| metric.value));
            json!({"key": row[0].key, "label": row[0].label.trim_start(), "depth": depth, "values": values})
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
