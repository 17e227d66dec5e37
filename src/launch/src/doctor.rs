//! `kymo doctor`: finds out what works on this machine by recording this very executable.

use std::env;
use std::path::Path;
use std::process::{Command, Stdio};

use kymo_format::record::Header;

use crate::compile::opari;
use crate::database::{self, Database};
use crate::program;

/// A trial gets no others, so that neither a measurement nor a job around it changes what it says.
const KEPT_VARIABLES: [&str; 5] = ["HOME", "LD_LIBRARY_PATH", "PATH", "TMPDIR", "XDG_CACHE_HOME"];

/// What each is about, its flag, and what helps if it fails.
const TRIALS: [(&str, &str, &str); 3] = [
    ("sampling", "--sample", "`--sample=no` records all else"),
    (
        "kernel counters",
        "--metrics=TIME,cpu-migrations",
        "they need kernel.perf_event_paranoid of at most 1; task-clock, page-faults and context-switches always work",
    ),
    (
        "hardware counters",
        "--metrics=TIME,cycles,instructions",
        "they need kernel.perf_event_paranoid of at most 2, and most virtual machines have none",
    ),
];

/// What each is about, the programs of which one will do, and what helps if there is none.
const TOOLS: [(&str, &[&str], &str); 3] = [
    ("launcher", &["mpirun", "mpiexec", "srun", "flux"], "load the module of your program's MPI"),
    ("OPARI2", &[opari::PROGRAM], "only `openmp = opari` needs it; `ompt` needs no rebuild"),
    ("Tracy's captures", &["tracy-csvexport"], "to store a .tracy, install Tracy, or export it as CSV elsewhere"),
];

pub struct Check {
    pub subject: &'static str,
    /// What was found, or what is wrong.
    pub outcome: Result<String, String>,
    /// What to do if it is wrong.
    pub advice: &'static str,
    /// Whether kymo is of no use here without it.
    pub is_essential: bool,
}

impl Check {
    pub fn new(subject: &'static str, outcome: Result<String, String>, advice: &'static str) -> Self {
        Self { subject, outcome, advice, is_essential: false }
    }
}

/// Fails with whatever the recording had to say.
fn trial(parent: &Path, flag: &str) -> Result<Box<Header>, String> {
    let trace = tempfile::Builder::new().prefix(".kymo-doctor-").tempdir_in(parent);
    let trace = trace.map_err(|cause| format!("can't write to {}: {}", parent.display(), cause.kind()))?;
    let kymo = env::current_exe().map_err(|cause| cause.to_string())?;
    let done = Command::new(&kymo)
        .env_clear()
        .envs(env::vars_os().filter(|(name, _)| KEPT_VARIABLES.iter().any(|kept| name == kept)))
        .args(["run", "--measurement=manual", "--io", flag, "--output"])
        .args([trace.path(), "--".as_ref(), &kymo, "--version".as_ref()])
        .stdin(Stdio::null())
        .output()
        .map_err(|cause| format!("can't run {}: {cause}", kymo.display()))?;
    if let Some(complaint) = String::from_utf8_lossy(&done.stderr).lines().next() {
        return Err(complaint.trim_start_matches("kymo: ").into());
    }
    if !done.status.success() {
        return Err(format!("a recorded program ended with {}", done.status));
    }
    let databases = database::all_of(trace.path()).map_err(|cause| cause.to_string())?;
    let header = databases.iter().find_map(|path| Some(Database::open(path).ok()??.header));
    header.ok_or_else(|| "a recorded program left no trace".into())
}

fn clock(header: &Header) -> Check {
    let outcome = match header.clock.as_str() {
        "tsc" => Ok("the cycle counter".into()),
        _ => Err("the kernel does not use the cycle counter, so each event reads the slower monotonic clock".into()),
    };
    Check::new("fast clock", outcome, "times are right all the same")
}

fn rings(header: Box<Header>) -> String {
    match header.ring_directory {
        Some(directory) => format!("rings go to {directory}; after a killed job, run `kymo recover` on each node"),
        None => "rings stay in the trace".into(),
    }
}

fn tool((subject, programs, advice): (&'static str, &[&str], &'static str)) -> Check {
    let found = programs.iter().find(|name| program::is_program(name)).map(|&name| name.into());
    Check::new(subject, found.ok_or_else(|| format!("no {} on the PATH", programs.join(", "))), advice)
}

pub fn checks() -> Vec<Check> {
    let (temporary, plain) = (env::temp_dir(), "--sample=no");
    let recording = trial(&temporary, plain);
    let advice = "TMPDIR must be writable; if libraries can't be unpacked, use the kymo of `kymo install --prefix DIR`";
    let outcome = recording.as_ref().map(|_| String::new()).map_err(String::clone);
    let mut checks = vec![Check { is_essential: true, ..Check::new("recording", outcome, advice) }];
    if let Ok(header) = recording {
        let here = trial(".".as_ref(), plain).map(rings);
        checks.extend([clock(&header), Check::new("this directory", here, "name another with `kymo run -o DIR`")]);
        let check = |(subject, flag, advice)| Check::new(subject, trial(&temporary, flag).map(|_| "".into()), advice);
        checks.extend(TRIALS.map(check));
    }
    checks.extend(TOOLS.map(tool));
    checks
}
