//! Which measurement a process gets. From weakest to strongest: the default, the one that the program loads, the one
//! that the user names, the attributes that the program sets, `KYMO_<ATTRIBUTE>`, and the flags of `kymo run`.

use std::ffi::OsString;
use std::path::Path;

use crate::job::digest;
use crate::store::Store;
use crate::words::nearest;
use crate::{
    ATTRIBUTES, Attribute, Changes, Environment, Fault, Kind, LOADED_VARIABLE, MEASUREMENT_VARIABLE, Measurement,
    OFF_VARIABLE, OUTPUT_VARIABLE, ROSTER_VARIABLE, RUN_VARIABLE, Result, VARIABLE_PREFIX, built_in, file,
};

/// kymo's variables that are not those of attributes.
const OTHER_VARIABLES: [&str; 6] =
    [OUTPUT_VARIABLE, MEASUREMENT_VARIABLE, LOADED_VARIABLE, RUN_VARIABLE, ROSTER_VARIABLE, OFF_VARIABLE];

/// What the variables set, apart from what `flags` override, and a fault for each that is wrong.
fn from_variables(environment: &Environment, flags: &Changes) -> (Changes, Vec<Fault>) {
    let (mut changes, mut faults) = (Changes::new(), Vec::new());
    let settable = || ATTRIBUTES.iter().filter(|attribute| attribute.has_flag);
    for variable in environment.names_from(VARIABLE_PREFIX).filter(|name| !OTHER_VARIABLES.contains(name)) {
        let Some(value) = environment.get(variable) else { continue };
        let name = &variable[VARIABLE_PREFIX.len()..];
        match settable().find(|attribute| attribute.name.eq_ignore_ascii_case(name)) {
            Some(attribute) if flags.contains_key(attribute.name) => {}
            Some(attribute) if attribute.variable() == variable => match value.to_str() {
                Some(text) => match attribute.parse(text) {
                    Ok(value) => _ = changes.insert(attribute.name, value),
                    Err(fault) => faults.push(fault.at(variable)),
                },
                None => faults.push(Fault::Invalid("it is not UTF-8".into()).at(variable)),
            },
            _ => faults.extend(misspelt(variable, settable().map(|attribute| attribute.name))),
        }
    }
    (changes, faults)
}

/// Users' scripts have variables of their own that start like kymo's, so only a near miss is a fault.
fn misspelt<'a>(variable: &str, attributes: impl Iterator<Item = &'a str>) -> Option<Fault> {
    let name = &variable[VARIABLE_PREFIX.len()..];
    let others = [OUTPUT_VARIABLE, MEASUREMENT_VARIABLE].map(|other| &other[VARIABLE_PREFIX.len()..]);
    let is_close = |known: &&str| known.len().abs_diff(name.len()) <= 2;
    let (known, slips) = nearest(name, attributes.chain(others).filter(is_close))?;
    let meant = format!("{VARIABLE_PREFIX}{}", known.to_ascii_uppercase());
    let is_slip = slips * 4 <= known.len().max(name.len()) + 1;
    is_slip.then(|| Fault::Invalid(format!("{variable} is not one of kymo's variables; the nearest is {meant}")))
}

fn named_in(environment: &Environment) -> Option<String> {
    environment.get(MEASUREMENT_VARIABLE).map(|name| name.to_string_lossy().trim().into())
}

/// The value of [`LOADED_VARIABLE`]. It starts with a digest of what was named, as a script may name another.
fn to_loaded(named: Option<&str>, measurement: &Measurement) -> String {
    let body = if measurement.built_in.is_empty() { file::to_line(measurement) } else { measurement.name.clone() };
    format!("{}:{body}", digest(named.unwrap_or_default()))
}

fn loaded_in(environment: &Environment, named: Option<&str>) -> Option<Measurement> {
    let (key, body) = environment.text(LOADED_VARIABLE)?.split_once(':')?;
    (key == digest(named.unwrap_or_default())).then(|| built_in::find(body).or_else(|| file::from_line(body)))?
}

/// The measurement of a `kymo run`, and how its program learns of it.
pub struct ForRun {
    pub measurement: Measurement,
    pub variables: Vec<(String, OsString)>,
}

/// Fails at the first thing that is wrong, or that kymo can't record.
pub fn for_run(environment: &Environment, here: &Path, named: Option<&str>, flags: &Changes) -> Result<ForRun> {
    let inherited = named.is_none().then(|| loaded_in(environment, named_in(environment).as_deref())).flatten();
    let named = named.map(String::from).or_else(|| named_in(environment));
    let store = || Store::around(here, environment);
    let mut base = match (inherited, &named) {
        (Some(inherited), _) => inherited,
        (None, Some(name)) => store().find(name)?.measurement,
        (None, None) => store().current()?.measurement,
    };
    base.anchor_paths(here);
    let (from_variables, faults) = from_variables(environment, flags);
    faults.into_iter().next().map_or(Ok(()), Err)?;
    let mut measurement = base.clone();
    measurement.apply(from_variables.clone());
    measurement.apply(flags.clone());
    measurement.anchor_paths(here);
    measurement.check()?;
    measurement.refusals().into_iter().next().map_or(Ok(()), Err)?;

    // The recorder puts the variables on top again, so that a script in between can change one.
    let paths = from_variables.keys().filter(|name| matches!(Attribute::named(name).kind, Kind::Path));
    let passed = |name: &&str| {
        let attribute = Attribute::named(name);
        (attribute.variable(), attribute.typed(&measurement.value(attribute)).into())
    };
    let mut variables: Vec<_> = flags.keys().chain(paths).map(passed).collect();
    variables.push((LOADED_VARIABLE.into(), to_loaded(named.as_deref(), &base).into()));
    variables.extend(named.map(|name| (MEASUREMENT_VARIABLE.into(), name.into())));
    Ok(ForRun { measurement, variables })
}

/// What a program has asked for through the API.
#[derive(Clone, Default)]
pub struct Wishes {
    loaded: Option<Measurement>,
    /// In the order of the calls.
    changes: Vec<Changes>,
}

/// The measurement of a process, and all that stood in its way.
pub struct ForProcess {
    pub measurement: Measurement,
    /// Whether `kymo run` has checked it, said what there is to say, and loaded the probes.
    pub is_under_run: bool,
    /// What had to be ignored.
    pub faults: Vec<Fault>,
}

impl Wishes {
    fn on_top_of(&self, mut base: Measurement) -> Measurement {
        self.changes.iter().for_each(|changes| base.apply(changes.clone()));
        base
    }

    fn own_base(&self, environment: &Environment) -> Measurement {
        self.loaded.clone().or_else(|| loaded_in(environment, None)).unwrap_or_else(Measurement::for_linked_program)
    }

    fn checked(self, environment: &Environment) -> Result<Self> {
        let measurement = self.on_top_of(self.own_base(environment));
        measurement.check()?;
        measurement.refusals().into_iter().next().map_or(Ok(self), Err)
    }

    /// Starts afresh from the measurement with this name or file.
    pub fn loading(environment: &Environment, here: &Path, wanted: &str) -> Result<Self> {
        let loaded = Store::around(here, environment).find(wanted)?.measurement;
        Self { loaded: Some(loaded), changes: Vec::new() }.checked(environment)
    }

    pub fn with(mut self, environment: &Environment, attribute: &str, value: &str) -> Result<Self> {
        let attribute = Attribute::find(attribute)?;
        let value = attribute.parse(value).map_err(|fault| fault.at(attribute.name))?;
        self.changes.push_mut(Changes::new()).insert(attribute.name, value);
        self.checked(environment)
    }

    /// Never fails: what is wrong gives way to its default.
    pub fn for_process(&self, environment: &Environment, here: &Path) -> ForProcess {
        let (from_variables, mut faults) = from_variables(environment, &Changes::new());
        let named = named_in(environment);
        let from_run = loaded_in(environment, named.as_deref());
        let is_under_run = from_run.is_some();
        let mut find = |name: &str| {
            let found = Store::around(here, environment).find(name);
            found.map_err(|fault| faults.push(fault.at(MEASUREMENT_VARIABLE))).ok().map(|found| found.measurement)
        };
        let base = named.and_then(|name| from_run.or_else(|| find(&name)));
        let mut measurement = self.on_top_of(base.unwrap_or_else(|| self.own_base(environment)));
        measurement.apply(from_variables);
        measurement.anchor_paths(here);
        if let Err(conflict) = measurement.check() {
            faults.push(conflict);
            measurement = Self::default().own_base(environment);
        }
        faults.extend(measurement.refusals());
        measurement.drop_refused();
        ForProcess { measurement, is_under_run, faults }
    }
}
