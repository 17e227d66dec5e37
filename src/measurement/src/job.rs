//! Lets the ranks of a job agree on their run without talking, from what their launcher gave each of them.

use std::ffi::CStr;
use std::hash::Hasher;
use std::path::{Path, PathBuf};

use kymo_format::owner::{self, Owner};
use kymo_format::record::{Header, Rank};

use crate::words::excerpt;
use crate::{Environment, OUTPUT_VARIABLE, RUN_VARIABLE};

/// The variable that holds a rank, and those that may hold the job's size. The innermost launcher comes first.
const RANK_VARIABLES: [(&str, &[&str]); 6] = [
    ("OMPI_COMM_WORLD_RANK", &["OMPI_COMM_WORLD_SIZE"]),
    ("PMI_RANK", &["PMI_SIZE"]),
    ("FLUX_TASK_RANK", &["FLUX_JOB_SIZE"]),
    ("PMIX_RANK", &["SLURM_STEP_NUM_TASKS"]),
    // PALS has no variable for the size, but Slurm sets this one too for Cray's MPI.
    ("PALS_RANKID", &["PMI_SIZE", "SLURM_STEP_NUM_TASKS"]),
    ("SLURM_PROCID", &["SLURM_STEP_NUM_TASKS"]),
];

/// The only variables of others whose values a trace keeps.
const ID_VARIABLES: [&str; 10] = [
    "SLURM_JOB_ID",
    "SLURM_STEP_ID",
    "SLURM_ARRAY_JOB_ID",
    "SLURM_ARRAY_TASK_ID",
    "PBS_JOBID",
    "LSB_JOBID",
    "LSB_JOBINDEX",
    "FLUX_JOB_ID",
    "PALS_APID",
    "COBALT_JOBID",
];

const MAX_COMMAND_BYTES: usize = 2048;

/// Where a process stands.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Placement {
    /// Short, and safe in a file name.
    pub run: String,
    /// The launcher's job, if a launcher started this process.
    pub job: Option<String>,
    /// The rank and the job's size, which is 0 if unknown.
    pub rank: Option<(u32, u32)>,
    /// The process that the launcher started as that rank. A script's commands all inherit its rank.
    pub launched_pid: Option<u32>,
    /// What the batch system calls the job, by its variables' names in lower case.
    pub ids: Vec<(String, String)>,
}

impl Placement {
    /// `ancestors` are pids, nearest first. `alone` must be unique to this process; it names the run of no job.
    pub fn find(environment: &Environment, ancestors: &[u32], alone: &str) -> Self {
        let job = launcher_key(environment, ancestors).map(|key| digest(&key));
        let run = match environment.get(RUN_VARIABLE).map(|run| run.to_string_lossy()) {
            Some(run) if run.len() <= 32 && run.bytes().all(|byte| byte.is_ascii_alphanumeric()) => run.into(),
            Some(run) => digest(&run),
            None => job.clone().unwrap_or_else(|| digest(alone)),
        };
        let rank = rank_in(environment).filter(|_| job.is_some());
        let is_same_rank = |pid: &&u32| {
            let theirs = Environment::of_process(**pid);
            rank_in(&theirs) == rank && launcher_key(&theirs, ancestors).map(|key| digest(&key)) == job
        };
        let launched_pid =
            rank.map(|_| ancestors.iter().take_while(is_same_rank).last().copied().unwrap_or(std::process::id()));
        let id = |name: &&str| Some((name.to_ascii_lowercase(), excerpt(environment.text(name)?).into()));
        Self { run, job, rank, launched_pid, ids: ID_VARIABLES.iter().filter_map(id).collect() }
    }

    /// A header that says which process this is, but nothing yet of its clock. NULs divide the `command_line`.
    pub fn header(&self, host: &CStr, command_line: &[u8], owner: Owner, ancestors: Vec<(u32, u64)>) -> Header {
        let arguments = command_line[..command_line.len().min(MAX_COMMAND_BYTES)].split(|&byte| byte == 0);
        Header {
            version: kymo_format::VERSION,
            recorder: env!("CARGO_PKG_VERSION").into(),
            run: self.run.clone(),
            job: self.job.clone(),
            launched_as: self.rank.map(|(rank, size)| Rank { rank, size }),
            launched_pid: self.launched_pid,
            host: host.to_string_lossy().into(),
            command: arguments.map(|argument| String::from_utf8_lossy(argument).into()).collect(),
            clock_domain: format!("{} {}", owner.boot_id, owner::namespace("time")),
            owner,
            ancestors,
            ..Header::default()
        }
    }

    /// The trace directory, which may be relative.
    pub fn directory(&self, environment: &Environment, program: &Path) -> PathBuf {
        environment.get(OUTPUT_VARIABLE).map(PathBuf::from).unwrap_or_else(|| {
            let program = program.file_name().unwrap_or("program".as_ref()).to_string_lossy();
            format!("kymo-{}-{}", &program[..program.floor_char_boundary(128)], self.run).into()
        })
    }
}

/// The rank that a launcher gave this process, and the job's size, which is 0 if unknown.
pub fn rank_in(environment: &Environment) -> Option<(u32, u32)> {
    let number = |name: &&str| environment.text(name)?.parse().ok();
    RANK_VARIABLES.iter().find_map(|(rank, sizes)| Some((number(rank)?, sizes.iter().find_map(number).unwrap_or(0))))
}

fn launcher_key(environment: &Environment, ancestors: &[u32]) -> Option<String> {
    let variable = |name| environment.text(name);
    if let Some(namespace) = variable("PMIX_NAMESPACE") {
        // Open MPI 4 derives its namespace from a 16-bit hash, but also draws this key at random for each job.
        let unique = variable("OMPI_MCA_orte_precondition_transports").unwrap_or_default();
        return Some(format!("pmix {namespace} {unique}"));
    }
    if variable("PMI_RANK").is_some()
        && let Some(port) = ancestors.iter().find_map(|&pid| hydra_control_port(pid))
    {
        return Some(format!("hydra {port}"));
    }
    // An id is unique only in its instance of Flux, and the path names the instances around it.
    if let Some(job) = variable("FLUX_TASK_RANK").and(variable("FLUX_JOB_ID_PATH").or(variable("FLUX_JOB_ID"))) {
        return Some(format!("flux {job}"));
    }
    if let Some(application) = variable("PALS_APID") {
        return Some(format!("pals {application}"));
    }
    Some(format!("slurm {} {}", variable("SLURM_JOB_ID")?, variable("SLURM_STEP_ID")?))
}

/// Hydra gives every job the same environment. Only its proxy's command line tells them apart.
fn hydra_control_port(pid: u32) -> Option<String> {
    let command = std::fs::read_to_string(format!("/proc/{pid}/cmdline")).ok()?;
    let mut arguments = command.split('\0');
    arguments.next().filter(|program| program.ends_with("pmi_proxy"))?;
    arguments.skip_while(|argument| *argument != "--control-port").nth(1).map(String::from)
}

pub(crate) fn digest(key: &str) -> String {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(key.as_bytes());
    let hash = hasher.finish();
    format!("{:010x}", (hash ^ hash >> 24) & 0xff_ffff_ffff)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find(variables: &[(&str, &str)], alone: &str) -> Placement {
        Placement::find(&variables.iter().copied().collect(), &[], alone)
    }

    #[test]
    fn the_tasks_of_a_slurm_step_share_a_run_that_the_next_step_does_not() {
        let task = |step, rank| {
            let variables =
                [("SLURM_JOB_ID", "7"), ("SLURM_STEP_ID", step), ("SLURM_PROCID", rank), ("SLURM_STEP_NUM_TASKS", "2")];
            find(&variables, rank)
        };
        assert_eq!(task("0", "0").run, task("0", "1").run);
        assert_ne!(task("0", "0").run, task("1", "0").run);
        assert_eq!(task("0", "1").rank, Some((1, 2)));
    }

    #[test]
    fn jobs_of_flux_and_pals_in_one_slurm_step_are_runs_of_their_own() {
        for [job_variable, rank_variable, size_variable] in
            [["FLUX_JOB_ID", "FLUX_TASK_RANK", "FLUX_JOB_SIZE"], ["PALS_APID", "PALS_RANKID", "PMI_SIZE"]]
        {
            let task = |job, rank| {
                let step = [("SLURM_JOB_ID", "7"), ("SLURM_STEP_ID", "0"), ("SLURM_PROCID", "0")];
                find(&[step, [(job_variable, job), (rank_variable, rank), (size_variable, "3")]].concat(), rank)
            };
            assert_eq!(task("f1", "0").run, task("f1", "2").run);
            assert_ne!(task("f1", "0").run, task("f2", "0").run);
            assert_eq!(task("f1", "2").rank, Some((2, 3)));
        }
    }

    #[test]
    fn programs_in_a_batch_script_are_runs_of_their_own() {
        let script = [("SLURM_JOB_ID", "7"), ("SLURM_PROCID", "0")];
        assert_ne!(find(&script, "first").run, find(&script, "second").run);
        assert_eq!(find(&script, "first").rank, None);
    }

    #[test]
    fn an_outer_run_comes_first_and_never_reaches_out_of_the_directory() {
        assert_eq!(find(&[("KYMO_RUN", "abc1"), ("PMIX_NAMESPACE", "5")], "").run, "abc1");
        assert!(find(&[("KYMO_RUN", "../x")], "").run.bytes().all(|byte| byte.is_ascii_hexdigit()));
    }
}
