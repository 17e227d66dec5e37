//! The measurement of this process: what the program wishes for until its first event, and what then holds.

use std::path::Path;

use kymo_format::category;
use kymo_format::measurement::Measurement as Stored;
use kymo_format::record::Record;
use kymo_measurement::choice::{ForProcess, Wishes};
use kymo_measurement::job::Placement;
use kymo_measurement::settings::{Part, Settings};
use kymo_measurement::{Environment, Fault, Measurement, OFF_VARIABLE, PROBES, Probe, encode_records};
use once_cell::race::OnceBox;

use crate::boundary::guest::{self, Guest};
use crate::error::{Error, Status};
use crate::sieve::Exclusions;
use crate::{process, setup, trouble};

/// One call of the API.
#[derive(Clone, Copy)]
pub enum Wish<'a> {
    Load(&'a str),
    Set { attribute: &'a str, value: &'a str },
}

/// The wishes after one call. The list only grows, so a fork at any moment leaves it whole.
struct Step {
    wishes: Wishes,
    next: OnceBox<Step>,
}

static FIRST_STEP: OnceBox<Step> = OnceBox::new();

fn last_step() -> Option<&'static Step> {
    std::iter::successors(FIRST_STEP.get(), |step| step.next.get()).last()
}

fn wishes() -> Wishes {
    last_step().map(|step| step.wishes.clone()).unwrap_or_default()
}

/// A wish that fails changes nothing.
pub fn add(wish: Wish<'_>) -> Result<(), Error> {
    const TOO_LATE: Error = Error::invalid(c"the measurement can't be changed once the process has recorded");
    let add = |here: &Path| {
        if setup::is_planned() {
            return Err(TOO_LATE);
        }
        let environment = Environment::current();
        let granted = match wish {
            Wish::Load(name) => Wishes::loading(&environment, here, name),
            Wish::Set { attribute, value } => wishes().with(&environment, attribute, value),
        };
        let wishes = granted.map_err(|fault| {
            Error::new(if matches!(fault, Fault::Store(_)) { Status::Read } else { Status::Invalid }, fault)
        })?;
        let _ = last_step().map_or(&FIRST_STEP, |step| &step.next).set(Box::new(Step { wishes, next: OnceBox::new() }));
        Ok(())
    };
    let add_alone = |guest: &Guest| {
        let here = &process::origin(guest).working_directory;
        (!process::is_locked_by_this_thread()).then(|| process::locked(guest, || add(here)))
    };
    guest::visit(add_alone).flatten().unwrap_or(Err(TOO_LATE))
}

pub struct Chosen {
    pub stored: Stored,
    pub settings: Settings,
    pub exclusions: Exclusions,
    /// Whether this process says on stderr what holds for all ranks.
    pub is_speaker: bool,
    /// What each database of the process says about all this.
    pub records: Vec<u8>,
}

fn early(guest: &Guest) -> &'static (Environment, Option<Settings>) {
    static EARLY: OnceBox<(Environment, Option<Settings>)> = OnceBox::new();
    EARLY.get_or_init(|| {
        let environment = Environment::current();
        let is_on = environment.get(OFF_VARIABLE).is_none() && !guest::is_privileged();
        let here = &process::origin(guest).working_directory;
        let settings = is_on.then(|| wishes().for_process(&environment, here).measurement.settings());
        Box::new((environment, settings))
    })
}

/// What holds unless the program wishes otherwise, for what must start before its first event. `None` if it is off.
pub fn early_settings(guest: &Guest) -> Option<&'static Settings> {
    early(guest).1.as_ref()
}

/// The environment that those came from.
pub fn early_environment(guest: &Guest) -> &'static Environment {
    &early(guest).0
}

/// The probes that are asked for but not loaded, each with whether the user will miss it.
fn absent_probes(measurement: &Measurement, environment: &Environment) -> Vec<(&'static str, bool)> {
    let is_named = |probe: &Probe| environment.text(probe.variable()).is_some_and(|list| list.contains(probe.file));
    // Nothing tells whether a program has annotations, and few do.
    let is_expected = |probe: &Probe| probe.attribute != category::NVTX || measurement.is_given(probe.attribute);
    let is_doubtful = |probe: &&Probe| measurement.loads(probe) && !is_named(probe) && is_expected(probe);
    let absent = |probe: &Probe| {
        let maps = std::fs::read("/proc/self/maps").unwrap_or_default();
        let has = |start: &&str| maps.split(|&byte| byte == b'/').any(|name| name.starts_with(start.as_bytes()));
        let is_missed =
            probe.watched.iter().any(has) || probe.watched.is_empty() && measurement.is_given(probe.attribute);
        (!has(&probe.file)).then_some((probe.attribute, is_missed))
    };
    PROBES.iter().filter(is_doubtful).filter_map(absent).collect()
}

impl Chosen {
    /// Gives `None` for a rank that is not to record. It says on stderr what had to be ignored.
    #[inline(never)]
    pub fn make(guest: &Guest, environment: &Environment, here: &Path, placement: &Placement) -> Option<Box<Self>> {
        let ForProcess { measurement, is_under_run, faults } = wishes().for_process(environment, here);
        match measurement.part_of(placement.rank) {
            Part::Records => {}
            Part::SitsOut => return None,
            Part::SpeaksForNone(cause) => {
                trouble::say(guest, format_args!("{cause}; the program goes on unrecorded"));
                return None;
            }
        }
        let mut notes: Vec<_> = faults.iter().map(|fault| format!("{fault}; using the default")).collect();
        let mut not_recorded = Vec::new();
        for (attribute, is_missed) in absent_probes(&measurement, environment) {
            not_recorded.push(attribute);
            notes.extend(
                is_missed.then(|| format!("`{attribute}` is only recorded if `kymo run` starts the program with it")),
            );
        }
        let is_speaker = measurement.is_speaker(placement.rank);
        let warnings = if is_under_run || !is_speaker { Vec::new() } else { measurement.warnings() };
        notes.iter().chain(&warnings).for_each(|sentence| trouble::say(guest, format_args!("{sentence}")));

        let stored = measurement.stored(placement.rank.map(|(_, size)| size));
        let mut records = Vec::new();
        encode_records(&stored, &not_recorded, &placement.ids, &mut records);
        notes.into_iter().for_each(|text| Record::note(text).encode(&mut records));
        // A probe that was preloaded by hand is asked for by that.
        let is_unwanted =
            |probe: &&Probe| !measurement.records(probe) && (is_under_run || measurement.is_given(probe.attribute));
        let unwanted = PROBES.iter().filter(is_unwanted).filter_map(|probe| probe.category).collect();
        let settings = measurement.settings();
        Some(Box::new(Self { stored, exclusions: Exclusions::new(&settings, unwanted), settings, is_speaker, records }))
    }
}
