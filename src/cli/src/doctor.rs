//! `kymo doctor`.

use std::sync::Arc;

use kymo_analysis::words::one_line;
use kymo_export::otf2;
use kymo_launch::doctor::{Check, checks};
use serde_json::json;

use crate::progress::Bar;
use crate::results::{print, write_json};
use crate::{Failure, carried};

#[derive(clap::Args)]
pub struct Arguments {
    /// Write JSON
    #[arg(long)]
    json: bool,
}

fn lines(Check { subject, outcome, advice, .. }: &Check) -> String {
    match outcome {
        Ok(found) if found.is_empty() => format!("yes  {subject}\n"),
        Ok(found) => format!("yes  {subject}: {}\n", one_line(found)),
        Err(fault) => format!("no   {subject}: {}\n     {advice}\n", one_line(fault)),
    }
}

pub fn serve(arguments: Arguments, bar: &Arc<Bar>) -> Result<(), Failure> {
    let mut checks = checks();
    let advice = "for `store` and `convert --to hdf5`, load or install the HDF5 that kymo was built with";
    checks.push(Check::new("HDF5", carried::hdf5_plugin().map(|_| String::new()), advice));
    let advice = "for `convert --to otf2`, load or install OTF2 3; on Debian it is libopen-trace-format2-10";
    checks.push(Check::new("OTF2", otf2::find_library().map(|()| String::new()), advice));
    let mut result = Vec::new();
    if arguments.json {
        let entry = |Check { subject, outcome, advice, .. }: &Check| {
            let (Ok(text) | Err(text)) = outcome;
            let advice = outcome.is_err().then_some(advice);
            json!({"subject": subject, "works": outcome.is_ok(), "text": text, "advice": advice})
        };
        write_json(&mut result, &json!({"checks": Vec::from_iter(checks.iter().map(entry))}))?;
    } else {
        result = checks.iter().map(lines).collect::<String>().into();
    }
    print(&result, bar)?;
    let broken = checks.iter().find(|check| check.is_essential && check.outcome.is_err());
    broken.map_or(Ok(()), |check| Err(format!("{} does not work here", check.subject).into()))
}
