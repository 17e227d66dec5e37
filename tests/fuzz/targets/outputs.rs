//! Analyses and converts whatever opens as a trace.

#![no_main]

use std::io;

use kymo_analysis::memory::Memory;
use kymo_analysis::metrics;
use kymo_analysis::pop::Run;
use kymo_analysis::profile::Profile;
use kymo_analysis::replay::Network;
use kymo_analysis::replay::retime::Schedule;
use kymo_analysis::samples::{Chosen, Functions};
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
    let _ = Summary::of(&trace).map(|summary| info::text(&summary, &[]));
    if let Ok(mut profile) = Profile::of(&trace) {
        let _ = metrics::add_to(&mut profile.regions, &trace);
        let _ = (report::table(&profile, &[]), report::csv(&profile, None, io::sink()));
    }
    let _ = Chosen::of(&trace, None).and_then(Functions::of).map(|functions| report::samples_tables(&functions, true));
    let _ = Memory::of(&trace).map(|memory| report::memory_tables(&memory));
    if let Ok(records) = trace.whole_records() {
        let _ =
            [false, true].map(|only_region_of_interest| Run::of(&records, only_region_of_interest, &Network::ideal()));
        let network = Network { latency: 1000.0, bandwidth: 100.0, ..Network::ideal() };
        let _ = Schedule::of(&records, &network).and_then(|schedule| schedule.apply(&records));
    }
    let _ = dump::write(&trace, true, io::sink(), "dump".as_ref());
    let _ = chrome::write(&trace, &out("out.json"));
    let _ = dasf::write(&trace, &out("out.msgpack"));
    let _ = paraver::write(&trace, &out("out.prv"));
    let _ = tables::csv::write(&trace, &out("tables"));
});
