//! What attributes demand of each other, and what kymo has to say about a measurement.

use std::path::Path;

use crate::attribute::Rebuild;
use crate::metrics::{self, Source};
use crate::words::excerpt;
use crate::{ATTRIBUTES, Attribute, Fault, Measurement, Result, Selection, Setting, Support, shown};

const TAU_OPTIONS: [&str; 2] = ["extra_tau_options", "force_tau_options"];

impl Measurement {
    fn stated(&self, name: &str) -> String {
        format!("`{name} = {}`", excerpt(&shown(&self.get(name))))
    }

    fn conflict(&self, one: &str, others: &[&str]) -> Fault {
        let others: Vec<_> = others.iter().map(|other| self.stated(other)).collect();
        Fault::Invalid(format!("{} conflicts with {}", self.stated(one), others.join(" and ")))
    }

    fn meets(&self, need: &str) -> bool {
        need.split_once('=').map_or_else(|| self.is_on(need), |(name, value)| self.text(name) == value)
    }

    /// The attributes that are set. Defaults break no rule.
    fn chosen(&self) -> impl Iterator<Item = (&'static Attribute, Setting)> {
        ATTRIBUTES
            .iter()
            .filter(|attribute| self.is_set(attribute.name))
            .map(|attribute| (attribute, self.value(attribute)))
    }

    fn given(&self) -> impl Iterator<Item = (&'static Attribute, Support)> {
        let given = self.chosen().filter(|(attribute, _)| self.is_given(attribute.name));
        given.map(|(attribute, value)| (attribute, attribute.support_of(&value)))
    }

    /// Fails at the first rule that is broken.
    pub fn check(&self) -> Result<()> {
        for (attribute, value) in self.chosen() {
            if self.is_on("baseline") && attribute.in_baseline.is_some_and(|only| attribute.value(only) != value) {
                return Err(self.conflict(attribute.name, &["baseline"]));
            }
            let is_served = attribute.needs.is_empty() || attribute.needs.iter().any(|need| self.meets(need));
            if !is_served && attribute.is_asking(&value) {
                return Err(self.conflict(attribute.name, &Vec::from_iter(attribute.needed())));
            }
        }
        if TAU_OPTIONS.iter().all(|name| self.is_on(name)) {
            return Err(self.conflict(TAU_OPTIONS[0], &TAU_OPTIONS[1..]));
        }
        if self.is_on("select_file") && !Path::new(&self.text("select_file")).is_file() {
            return Err(Fault::Invalid(format!(
                "{}: there is no such file, or it is not a regular one",
                self.stated("select_file")
            )));
        }
        self.selection()?;
        self.metrics().map(drop)
    }

    pub fn selection(&self) -> Result<Option<Selection>> {
        self.is_on("select_file").then(|| Selection::read(self.text("select_file").as_ref())).transpose()
    }

    /// Those after `TIME`, each once.
    pub fn metrics(&self) -> Result<Vec<(String, Source)>> {
        let (Setting::List(names), mut found) = (self.get("metrics"), Vec::new()) else { return Ok(Vec::new()) };
        if names.len() > 1 + metrics::MOST {
            return Err(Fault::Invalid(format!("`metrics` may have at most {} beside `TIME`", metrics::MOST)));
        }
        for metric in names.iter().skip(1).map(|name| metrics::find(name)) {
            let metric = metric?;
            found.extend((!found.contains(&metric)).then_some(metric));
        }
        Ok(found)
    }

    fn refused(&self) -> impl Iterator<Item = (&'static str, Fault)> {
        self.given().filter_map(|(attribute, support)| {
            let Support::Refused(alternative) = support else { return None };
            let sentence = format!("{} is not supported; instead, {alternative}", self.stated(attribute.name));
            Some((attribute.name, Fault::Invalid(sentence)))
        })
    }

    /// What the user has asked for that can be stored but not run.
    pub fn refusals(&self) -> Vec<Fault> {
        self.refused().map(|(_, fault)| fault).collect()
    }

    /// Puts all of that back to its default.
    pub(crate) fn drop_refused(&mut self) {
        let refused: Vec<_> = self.refused().map(|(name, _)| name).collect();
        self.given.retain(|name, _| !refused.contains(name));
    }

    /// A sentence, if kymo does something else in place of what is asked for.
    pub fn stand_in(&self) -> Option<String> {
        let sentence =
            || format!("{} uses the compiler's hooks: kymo puts no timers into the source", self.stated("source_inst"));
        self.meets("source_inst=automatic").then(sentence)
    }

    /// What is allowed, but may not be what the user meant.
    pub fn warnings(&self) -> Vec<String> {
        let idle = self.given().filter(|(_, support)| *support == Support::TauOnly);
        let mut warnings: Vec<_> =
            idle.map(|(attribute, support)| format!("{} has {support}", self.stated(attribute.name))).collect();
        if self.selection().is_ok_and(|selection| selection.is_some_and(|selection| selection.has_orders())) {
            warnings.push(format!(
                "the INSTRUMENT_SECTION of {} has no effect: kymo puts no timers into the source",
                self.stated("select_file")
            ));
        }
        let mut warn = |applies: bool, one: &str, other: &str, consequence: &str| {
            if applies {
                warnings.push(format!("{} with {} {consequence}", self.stated(one), self.stated(other)));
            }
        };
        let is_throttled = self.is_on("select_file") && self.is_on("throttle");
        warn(is_throttled, "select_file", "throttle", "may stop timing functions that the file selects");
        warn(self.has_tau_trace() && self.is_on("callpath"), "trace", "callpath", "makes the trace larger");
        let has_no_hooks = self.is_on("select_file") && !self.has_hooks();
        warn(has_no_hooks, "select_file", "compiler_inst", "has no functions to choose from");
        for (name, sources) in [("comm_matrix", &["mpi", "shmem"][..]), ("callsite", &["mpi", "shmem", "openacc"])] {
            let is_idle = self.is_on(name) && !sources.iter().any(|source| self.is_on(source));
            warn(is_idle, name, "mpi", "has no calls to work on");
        }
        warnings.extend(self.stand_in());
        warnings.extend(self.lacked_time.then(|| "`TIME` was added to `metrics`, where it comes first".into()));
        warnings
    }

    /// A sentence for each change since `before` that only a new build of the program would take up.
    pub fn rebuilds_since(&self, before: &Self) -> Vec<String> {
        let notice = |attribute: &Attribute| {
            let (old, new) = (shown(&before.value(attribute)), shown(&self.value(attribute)));
            let matters = match attribute.rebuild {
                Rebuild::Never => false,
                Rebuild::Always => true,
                Rebuild::For(value) => old == value || new == value,
            };
            let only = if attribute.support == Support::TauOnly { " for TAU, though not for kymo" } else { "" };
            let name = attribute.name;
            (matters && old != new).then(|| format!("`{name}` went from {old} to {new}: rebuild the program{only}"))
        };
        ATTRIBUTES.iter().filter_map(notice).collect()
    }
}
