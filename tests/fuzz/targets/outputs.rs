//! Analyses and converts whatever opens as a trace.

#![no_main]

use std::io;

use kymo_analysis::profile::Profile;
use kymo_analysis::summary::Summary;
use kymo_export::{chrome, dasf, dump, info, paraver, report, tables};

/// Outputs list every rank of the job, so a large one only slows the search.
const MOST_TASKS: u32 = 256;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let directory = tempfile::tempdir().unwrap();
    let Some(trace) = kymo_fuzz::open(input, directory.path()).filter(|trace| trace.tasks() <= MOST_TASKS) else {
        return;
    };
    let out = |name| directory.path().join(name);
    let _ = Summary::of(&trace).map(|summary| info::text(&summary));
    let _ = Profile::of(&trace).map(|profile| (report::table(&profile), report::csv(&profile, io::sink())));
    let _ = dump::write(&trace, true, io::sink(), "dump".as_ref());
    let _ = chrome::write(&trace, &out("out.json"));
    let _ = dasf::write(&trace, &out("out.msgpack"));
    let _ = paraver::write(&trace, &out("out.prv"));
    let _ = tables::csv::write(&trace, &out("tables"));
});
