//! `kymo run`. Whatever goes wrong with the recording, the program runs.

use std::ffi::{OsStr, OsString};
use std::io::{self, IsTerminal};
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};
use std::{env, fs};

use kymo_format::owner::{self, Liveness, Owner};
use kymo_format::record::ClockPair;
use kymo_measurement::job::Placement;
use kymo_measurement::settings::{
    MAX_SIZE_VARIABLE, MaxSize, ON_FULL_VARIABLE, OnFull, RING_DIRECTORY_VARIABLE, Settings,
};
use kymo_measurement::{Environment, OFF_VARIABLE, OUTPUT_VARIABLE, ROSTER_VARIABLE, RUN_VARIABLE};

use crate::database::Database;
use crate::offspring::Offspring;
use crate::open_mpi::{self, Variables};
use crate::payload::Payload;
use crate::program::{self, Obstacle};
use crate::{empty, recover, say, signals, supervise};

const MPI_PROBE: &str = "lib/kymo/libkymo-mpi.so";
const PRELOADED: [&str; 3] = ["lib/libkymo.so.0", MPI_PROBE, "lib/kymo/libkymo-process.so"];

// The statuses of a shell.
const WRONG_USAGE: u8 = 2;
const NOT_EXECUTABLE: u8 = 126;
const NOT_FOUND: u8 = 127;

/// What the command line asks for. It overrides the environment.
pub struct Request {
    /// The program, then its arguments.
    pub command: Vec<OsString>,
    pub output: Option<PathBuf>,
    pub on_full: Option<OnFull>,
    pub max_size: Option<MaxSize>,
}

/// Returns the program's status, or dies of the signal that it died of.
pub fn run(payload: &Payload, request: &Request) -> ExitCode {
    signals::survive_file_size_limit();
    let Some((name, arguments)) = request.command.split_first() else { return WRONG_USAGE.into() };
    let mut variables = own_variables(request);
    let environment: Environment = variables.clone().into_iter().chain(env::vars_os()).collect();
    if let Some(fault) = Settings::read(&environment).1.first() {
        say(fault);
        return WRONG_USAGE.into();
    }
    let file = program::locate(name);
    let obstacle = file.as_deref().and_then(Obstacle::of);
    let recording = Recording::prepare(payload, name, obstacle, &environment, &mut variables).inspect_err(|cause| {
        say(format_args!("{cause}; the program goes on unrecorded"));
        variables.insert(OFF_VARIABLE.into(), "1".into());
    });
    let mut arguments = arguments.to_vec();
    if file.as_deref().is_some_and(open_mpi::is_launcher) {
        open_mpi::pass_on(&mut arguments, &mut variables, &environment);
    }

    let started = signals::spawn(Command::new(name).args(arguments).envs(variables));
    // The owner is read now, since `/proc` forgets the program once it has been waited for.
    match started.and_then(|child| Ok((Owner::of(child.id()), supervise::wait(&child)?))) {
        Ok((owner, status)) => {
            if let Ok(recording) = recording {
                recording.finish(&request.command, owner, status);
            }
            supervise::imitate(status)
        }
        Err(cause) => {
            say(format_args!("can't run {}: {cause}", name.display()));
            if let Ok(recording) = recording {
                recording.abandon();
            }
            if cause.kind() == io::ErrorKind::NotFound { NOT_FOUND } else { NOT_EXECUTABLE }.into()
        }
    }
}

/// kymo's variables, with the flags put in.
fn own_variables(request: &Request) -> Variables {
    let flags = [
        (OUTPUT_VARIABLE, request.output.clone().map(OsString::from)),
        (ON_FULL_VARIABLE, request.on_full.map(|on_full| on_full.to_string().into())),
        (MAX_SIZE_VARIABLE, request.max_size.map(|size| size.to_string().into())),
    ];
    let inherited = env::vars_os().filter(|(name, _)| name.as_bytes().starts_with(b"KYMO_"));
    inherited.chain(flags.into_iter().filter_map(|(name, value)| Some((name.into(), value?)))).collect()
}

struct Recording {
    placement: Placement,
    directory: PathBuf,
    /// Whether kymo chose the directory's name, which the user then has to be told.
    directory_is_unnamed: bool,
    /// Whether the directory was made for this program alone.
    directory_is_new: bool,
    offspring: Offspring,
    obstacle: Option<Obstacle>,
    started: ClockPair,
}

impl Recording {
    /// Adds what the program needs to `variables`. Fails with a sentence for the user.
    fn prepare(
        payload: &Payload,
        name: &OsStr,
        obstacle: Option<Obstacle>,
        environment: &Environment,
        variables: &mut Variables,
    ) -> Result<Self, String> {
        let prefix = payload.provide(&PRELOADED).map_err(|cause| format!("can't unpack kymo's libraries: {cause}"))?;
        let started = empty::now();
        let ancestors: Vec<u32> = owner::ancestors().into_iter().map(|(pid, _)| pid).collect();
        let placement = Placement::find(environment, &ancestors, &format!("{} {started:?}", std::process::id()));
        let directory = placement.directory(environment, name.as_ref());
        let refusal = |cause| format!("can't write to {}: {cause}", directory.display());
        let absolute = path::absolute(&directory).map_err(refusal)?;
        let run_is_shared = placement.job.is_some() || environment.get(RUN_VARIABLE).is_some();
        let directory_is_new = !run_is_shared && !absolute.exists();
        let offspring = Offspring::expect(&absolute, &placement.run, run_is_shared).map_err(refusal)?;

        let mut set = |name: &str, value: &OsStr| variables.insert(name.into(), value.into());
        set(OUTPUT_VARIABLE, absolute.as_ref());
        set(RUN_VARIABLE, placement.run.as_ref());
        if let Some(roster) = offspring.roster() {
            set(ROSTER_VARIABLE, roster.as_ref());
        }
        if let Some(Ok(rings)) = environment.get(RING_DIRECTORY_VARIABLE).map(path::absolute) {
            set(RING_DIRECTORY_VARIABLE, rings.as_ref());
        }
        // The loader of a 32-bit program would complain of each library.
        if obstacle != Some(Obstacle::ThirtyTwoBit) {
            let without_mpi = program::locate(name).is_some_and(|file| program::does_without_mpi(&file));
            let wanted = PRELOADED.into_iter().filter(|&library| !(without_mpi && library == MPI_PROBE));
            let paths: Vec<_> = wanted.map(|library| prefix.join(library).into_os_string()).collect();
            let libraries = paths.join(OsStr::new(":"));
            set("LD_PRELOAD", &put_first(&libraries, environment.get("LD_PRELOAD")));
            // AddressSanitizer ends a program in which any library comes before its own.
            set("ASAN_OPTIONS", &put_first("verify_asan_link_order=0".as_ref(), environment.get("ASAN_OPTIONS")));
        }
        let directory_is_unnamed = environment.get(OUTPUT_VARIABLE).is_none();
        Ok(Self { placement, directory, directory_is_unnamed, directory_is_new, offspring, obstacle, started })
    }

    fn finish(self, command: &[OsString], owner: Owner, status: ExitStatus) {
        let ended_ns = empty::now().monotonic_ns;
        // If the directory has gone, whoever was recording into it has said so.
        let Ok(databases) = self.offspring.databases() else { return };
        databases.iter().for_each(|path| fold_if_dead(path, &owner, ended_ns));
        let speaks_for_job = self.placement.rank.is_none_or(|(rank, _)| rank == 0);
        if databases.is_empty() {
            let name = command[0].display();
            let reason = match self.obstacle.map(Obstacle::description) {
                Some(kind) => format!("nothing was recorded: {name} is {kind}, so kymo can't be preloaded into it"),
                None => format!("nothing was recorded: no MPI or kymo call was seen in {name}"),
            };
            let header = empty::header(&self.placement, command, owner, self.started);
            if let Err(cause) = empty::write(&self.directory, header, &reason, status.code().is_some()) {
                return say(format_args!("can't write to {}: {cause}", self.directory.display()));
            }
            // A program that merely has nothing to record gives the same output as without kymo, unless a person looks.
            if speaks_for_job && (self.obstacle.is_some() || io::stderr().is_terminal()) {
                say(reason);
            }
        } else if speaks_for_job && self.directory_is_unnamed {
            say(format_args!("the trace is in {}", self.directory.display()));
        }
    }

    fn abandon(self) {
        if self.directory_is_new {
            let _ = fs::remove_dir(self.directory);
        }
    }
}

/// Adds to a list that is divided by colons, unless an outer `kymo run` has.
fn put_first(ours: &OsStr, theirs: Option<&OsStr>) -> OsString {
    match theirs {
        Some(theirs) if theirs.as_bytes().starts_with(ours.as_bytes()) => theirs.into(),
        Some(theirs) => [ours, theirs].join(OsStr::new(":")),
        None => ours.into(),
    }
}

/// Only the death of the `program` itself was seen.
fn fold_if_dead(path: &Path, program: &Owner, ended_ns: u64) {
    // Rings that can't be folded stay where they are. Readers find them there, and the recorder has named the cause.
    if let Ok(Some(database)) = Database::open(path)
        && database.has_leftovers()
        && database.header.owner.liveness() == Liveness::Dead
    {
        let _ = recover::fold(&database, (database.header.owner == *program).then_some(ended_ns));
    }
}
