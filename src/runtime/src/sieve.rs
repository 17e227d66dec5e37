//! Leaves out what the measurement does not want of the program's own events. Probes ask for themselves.
//!
//! The hot path knows nothing of it: while the sieve is needed the gate fits no thread's key, so events come here.

use kymo_format::event::kind;
use kymo_measurement::settings::Settings;
use wildmatch::WildMatch;

use crate::hot::Event;
use crate::session::Session;
use crate::{names, pause, process, window};

/// The names that are left out.
pub struct Exclusions {
    patterns: Vec<WildMatch>,
    /// Of probes that are loaded, but not asked for.
    categories: Vec<&'static str>,
}

impl Exclusions {
    pub fn new(settings: &Settings, categories: Vec<&'static str>) -> Self {
        Self { patterns: settings.exclude.iter().map(|pattern| WildMatch::new(pattern)).collect(), categories }
    }

    #[inline]
    pub fn cover(&self, name: u32) -> bool {
        names::is_excluded(name, |category, text| self.judge(category, text))
    }

    #[cold]
    pub fn judge(&self, category: &str, text: &[u8]) -> bool {
        let text = String::from_utf8_lossy(text);
        self.categories.contains(&category) || self.patterns.iter().any(|pattern| pattern.matches(&text))
    }
}

pub fn is_needed(session: &Session) -> bool {
    !session.chosen.exclusions.patterns.is_empty() || pause::is_outside_window()
}

/// The name of one of the program's events, or 0.
pub fn name_of(event: Event<'_>) -> u32 {
    match (event.head.kind(), event.fields) {
        (None, _) => event.head.name(),
        (
            Some(kind::NAMED_END | kind::COUNTER | kind::COMPLETE | kind::BEGIN_WITH_ARGUMENTS | kind::GENERAL),
            [name, ..],
        ) => *name as u32,
        _ => 0,
    }
}

/// Whether one of the program's events is to be recorded.
#[inline]
pub fn admits(event: Event<'_>) -> bool {
    !pause::is_by_program()
        && process::session_for_event().is_some_and(|session| {
            let exclusions = &session.chosen.exclusions;
            (exclusions.patterns.is_empty() || !exclusions.cover(name_of(event))) && window::admits(session, event)
        })
}
