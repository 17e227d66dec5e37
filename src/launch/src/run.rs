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
use kymo_measurement::settings::Part;
use kymo_measurement::{
    Changes, Environment, Fault, Measurement, OFF_AFTER_FAILURE, OFF_VARIABLE, OUTPUT_VARIABLE, ROSTER_VARIABLE,
    RUN_VARIABLE, VARIABLE_PREFIX, choice,
};

use crate::database::Database;
use crate::offspring::Offspring;
use crate::open_mpi::{self, Variables};
use crate::payload::Payload;
use crate::program::{self, Obstacle};
use crate::{empty, preload, recover, say, signals, supervise, symbols};

// The statuses of a shell.
pub(crate) const WRONG_USAGE: u8 = 2;
const NOT_EXECUTABLE: u8 = 126;
const NOT_FOUND: u8 = 127;

/// What the command line asks for. It overrides the environment.
pub struct Request {
    /// The program, then its arguments.
    pub command: Vec<OsString>,
    pub output: Option<PathBuf>,
    /// A name or a file.
    pub measurement: Option<String>,
    pub flags: Changes,
}

/// Returns the program's status, or dies of the signal that it died of.
pub fn run(payload: &Payload, request: &Request) -> ExitCode {
    signals::survive_file_size_limit();
    let Some((name, arguments)) = request.command.split_first() else { return WRONG_USAGE.into() };
    let Ok((measurement, mut variables)) = choose(request).map_err(say) else { return WRONG_USAGE.into() };
    let environment: Environment = variables.clone().into_iter().chain(env::vars_os()).collect();
    let placement = place(&environment);
    if measurement.is_speaker(placement.rank) {
        measurement.warnings().iter().for_each(say);
    }
    let file = program::locate(name);
    let obstacle = file.as_deref().and_then(Obstacle::of);
    let is_baseline = measurement.is_on("baseline");
    // The one task of a step may be a shell that starts a job of its own.
    let recording = match measurement.part_of(placement.rank.filter(|&(_, size)| size != 1)) {
        Part::SitsOut => Ok(None),
        Part::SpeaksForNone(cause) => Err(cause),
        Part::Records => {
            preload::variables(payload, &measurement, file.as_deref(), obstacle, &environment).and_then(|preload| {
                let recording =
                    Recording::prepare(measurement, placement, name, obstacle, &environment, &mut variables)?;
                variables.extend(preload);
                Ok(Some(recording))
            })
        }
    };
    let why_off = if recording.is_err() { OFF_AFTER_FAILURE } else { "1" };
    let recording =
        recording.map_err(|cause| say(format_args!("{cause}; the program goes on unrecorded"))).ok().flatten();
    if recording.is_none() || is_baseline {
        variables.insert(OFF_VARIABLE.into(), why_off.into());
    }
    let mut arguments = arguments.to_vec();
    if file.as_deref().is_some_and(open_mpi::is_launcher) {
        open_mpi::pass_on(&mut arguments, &mut variables, &environment);
    }

    let started = signals::spawn(Command::new(name).args(arguments).envs(variables));
    // The owner is read now, since `/proc` forgets the program once it has been waited for.
    match started.and_then(|child| Ok((Owner::of(child.id()), supervise::wait(&child)?))) {
        Ok((owner, status)) => {
            if let Some(recording) = recording {
                recording.finish(&request.command, owner, status);
            }
            supervise::imitate(status)
        }
        Err(cause) => {
            if let Some(recording) = recording {
                recording.abandon();
            }
            cannot_run(name, &cause)
        }
    }
}

pub(crate) fn cannot_run(name: &OsStr, cause: &io::Error) -> ExitCode {
    say(format_args!("can't run {}: {cause}", name.display()));
    if cause.kind() == io::ErrorKind::NotFound { NOT_FOUND } else { NOT_EXECUTABLE }.into()
}

/// The measurement, and kymo's variables as the program is to have them.
pub(crate) fn choose(request: &Request) -> Result<(Measurement, Variables), Fault> {
    let here = env::current_dir().unwrap_or_default();
    let chosen = choice::for_run(&Environment::current(), &here, request.measurement.as_deref(), &request.flags)?;
    let inherited = env::vars_os().filter(|(name, _)| name.as_bytes().starts_with(VARIABLE_PREFIX.as_bytes()));
    let output = request.output.clone().map(|output| (OUTPUT_VARIABLE.into(), output.into()));
    let ours = chosen.variables.into_iter().map(|(name, value)| (name.into(), value));
    Ok((chosen.measurement, inherited.chain(output).chain(ours).collect()))
}

fn place(environment: &Environment) -> Placement {
    let ancestors: Vec<u32> = owner::ancestors().into_iter().map(|(pid, _)| pid).collect();
    Placement::find(environment, &ancestors, &format!("{} {:?}", std::process::id(), empty::now()))
}

struct Recording {
    measurement: Measurement,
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
    /// Adds to `variables` where the program is to record. Fails with a sentence for the user.
    fn prepare(
        measurement: Measurement,
        placement: Placement,
        name: &OsStr,
        obstacle: Option<Obstacle>,
        environment: &Environment,
        variables: &mut Variables,
    ) -> Result<Self, String> {
        let directory = placement.directory(environment, name.as_ref());
        let refusal = |cause| format!("can't write to {}: {cause}", directory.display());
        let absolute = path::absolute(&directory).map_err(refusal)?;
        let run_is_shared = placement.job.is_some() || environment.get(RUN_VARIABLE).is_some();
        let directory_is_new = !run_is_shared && !absolute.exists();
        let outer = environment.get(ROSTER_VARIABLE).map(Path::new);
        let offspring = Offspring::expect(&absolute, &placement.run, run_is_shared, outer).map_err(refusal)?;

        let mut set = |name: &str, value: &OsStr| variables.insert(name.into(), value.into());
        set(OUTPUT_VARIABLE, absolute.as_ref());
        set(RUN_VARIABLE, placement.run.as_ref());
        if let Some(roster) = offspring.roster() {
            set(ROSTER_VARIABLE, roster.as_ref());
        }
        let started = empty::now();
        let directory_is_unnamed = environment.get(OUTPUT_VARIABLE).is_none();
        Ok(Self {
            measurement,
            placement,
            directory,
            directory_is_unnamed,
            directory_is_new,
            offspring,
            obstacle,
            started,
        })
    }

    fn finish(self, command: &[OsString], owner: Owner, status: ExitStatus) {
        let ended_ns = empty::now().monotonic_ns;
        // If the directory has gone, whoever was recording into it has said so.
        let Ok(databases) = self.offspring.databases() else { return };
        databases.iter().for_each(|path| fold_if_dead(path, &owner, ended_ns));
        symbols::store(&databases);
        let speaks_for_job = self.measurement.is_speaker(self.placement.rank);
        let lack =
            if databases.is_empty() { empty::reason(&self.measurement, self.obstacle, &command[0]) } else { None };
        if databases.is_empty() {
            let header = empty::header(&self.placement, command, owner, self.started);
            let records = empty::records(&self.measurement, &self.placement, lack.as_deref());
            if let Err(cause) = empty::write(&self.directory, header, &records, status.code().is_some()) {
                return say(format_args!("can't write to {}: {cause}", self.directory.display()));
            }
        }
        let missed_window = self.measurement.missed_window(ended_ns - self.started.monotonic_ns);
        missed_window.filter(|_| speaks_for_job).into_iter().for_each(say);
        match lack {
            _ if !speaks_for_job => {}
            // A program that merely has nothing to record gives the same output as without kymo, unless a person looks.
            Some(reason) if self.obstacle.is_some() || io::stderr().is_terminal() => say(reason),
            None if self.directory_is_unnamed => say(format_args!("the trace is in {}", self.directory.display())),
            _ => {}
        }
    }

    fn abandon(self) {
        if self.directory_is_new {
            let _ = fs::remove_dir(self.directory);
        }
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
