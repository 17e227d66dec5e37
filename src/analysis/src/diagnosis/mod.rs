//! Why a program is slow: who waited for whom, the critical path, and where threads ran. See `docs/diagnosis.md`.
//!
//! One reading gives the profile, a short script for each thread, and the cues at which threads release each other.
//! The scripts are then replayed by the cues.

mod actor;
mod acts;
mod blame;
mod books;
mod cues;
mod findings;
mod meetings;
mod path;
mod placement;
mod replay;
mod results;
mod roles;
mod scribe;
mod script;
mod stage;
mod teams;

use std::cmp::Reverse;

use kymo_trace::excerpt::Selection;
use kymo_trace::messages::Matcher;
use kymo_trace::sort::Sorted;
use kymo_trace::{Result, Trace};
use serde::Serialize;

use self::acts::Play;
pub use self::results::{CriticalPath, Finding, Kind, NO_REGION, PAUSED, PathRank, PathRegion, Place, Wait};
use self::roles::{Role, Roles};
use self::scribe::Scribe;
use crate::caveats::is_profile_only;
use crate::profile::Profile;
use crate::verdict::Verdict;

const MOST_FINDINGS: usize = 5;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Diagnosis {
    /// By falling `lost_ns`.
    pub findings: Vec<Finding>,
    /// By falling `lost_ns`.
    pub waits: Vec<Wait>,
    /// Only of a timeline with MPI or OpenMP.
    pub critical_path: Option<CriticalPath>,
    /// By rank and thread.
    pub placement: Vec<Place>,
}

/// All that a report says of a trace's timeline.
#[derive(Serialize)]
pub struct Examination<'a> {
    pub verdict: Verdict,
    #[serde(flatten)]
    pub diagnosis: Diagnosis,
    #[serde(flatten)]
    pub profile: Profile<'a>,
}

impl<'a> Examination<'a> {
    /// `longest` is as for [`Profile::with_call_paths`].
    pub fn of(trace: &'a Trace, longest: u32) -> Result<Self> {
        let (whole, part) = trace.whole();
        let Some(part) = part else {
            let Study { profile, diagnosis, unmatched, .. } = Study::of(trace, longest, None)?;
            let verdict = match unmatched {
                Some(unmatched) => Verdict::new(trace, &profile, unmatched),
                None => Verdict::of(trace)?,
            };
            return Ok(Self { verdict, diagnosis, profile });
        };
        let (profile, diagnosis) = if part.ranks.is_some() {
            // The chosen ranks may wait for any other.
            let all_ranks = whole.clone().narrowed(&Selection { ranks: None, ..part.clone() })?;
            (Profile::with_call_paths(trace, longest)?, Study::of(&all_ranks, 0, Some(part))?.diagnosis)
        } else {
            Study::of(trace, longest, None).map(|study| (study.profile, study.diagnosis))?
        };
        Ok(Self { verdict: Verdict::of(whole)?, diagnosis, profile })
    }
}

/// What one reading of a trace gives.
struct Study<'a> {
    profile: Profile<'a>,
    diagnosis: Diagnosis,
    /// The number of such messages, if the timeline tells.
    unmatched: Option<u64>,
    /// By thread, its time in calls that may wait.
    waited: Vec<u64>,
    /// What a finding must cost.
    least_ns: u64,
}

fn is_among(chosen: Option<&Selection>, task: u32) -> bool {
    chosen.is_none_or(|chosen| chosen.task(task).is_some())
}

impl<'a> Study<'a> {
    /// Only the waits of the `chosen` ranks count.
    fn of(trace: &'a Trace, longest: u32, chosen: Option<&Selection>) -> Result<Self> {
        let roles = Roles::of(trace);
        let is_parallel = roles.has(|role| role != Role::Work);
        let mut study = if is_parallel && !is_profile_only(trace) {
            Self::with_waits(trace, &roles, longest, chosen)?
        } else {
            let profile = Profile::with_call_paths(trace, longest)?;
            let least_ns = findings::least_ns(trace, profile.thread_time_ns, 0);
            let unmatched = (!is_parallel).then_some(0);
            Self { profile, diagnosis: Diagnosis::default(), unmatched, waited: Vec::new(), least_ns }
        };
        let (places, shared) = placement::examine(trace, &study.waited, study.least_ns);
        let Diagnosis { findings, placement, .. } = &mut study.diagnosis;
        placement.extend(places.into_iter().filter(|place| is_among(chosen, place.rank)));
        findings.extend(shared.filter(|_| placement.iter().any(|place| place.shared)));
        findings.sort_by_key(|finding| Reverse(finding.lost_ns));
        findings.truncate(MOST_FINDINGS);
        Ok(study)
    }

    fn with_waits(trace: &'a Trace, roles: &Roles<'_>, longest: u32, chosen: Option<&Selection>) -> Result<Self> {
        let (profile, consumers) =
            Profile::beside(trace, longest, || (Scribe::new(trace, roles), Matcher::new(trace)))?;
        let (scribes, matchers): (Vec<_>, _) = consumers.into_iter().unzip();
        let (of_messages, unmatched) = replay::cues_of_messages(trace, roles, matchers)?;
        let (cues, scripts): (Vec<_>, Vec<_>) = scribes.into_iter().map(|scribe| (scribe.cues, scribe.scripts)).unzip();
        let own = trace.threads_of_share();
        let scripts = &Scribe::in_order(trace, &trace.threads[own.clone()], scripts.into_iter().flatten());
        let outlines = trace.crew.exchange(Vec::from_iter(scripts.list.iter().map(|script| script.outline)))?.concat();
        let (of_threads, of_messages) = (Sorted::from_iter(cues), Sorted::from_iter([of_messages]));
        let (books, handovers) = Play { trace, roles, chosen, scripts, of_threads, of_messages }.perform()?;

        let counted = || outlines.iter().zip(&trace.threads).filter(|(_, thread)| is_among(chosen, thread.task));
        let thread_time = counted().map(|(own, _)| own.end - own.start).fold(0, u64::saturating_add);
        let edge_time = counted().map(|(own, _)| own.edge_time).fold(0, u64::saturating_add);
        let least_ns = findings::least_ns(trace, thread_time, edge_time);
        let writer = findings::Writer { trace, roles, profile: &profile, thread_time };
        let diagnosis = Diagnosis {
            waits: books.waits(roles),
            findings: writer.findings(books.sums.into_iter(), least_ns),
            critical_path: path::critical_path(trace, roles, &outlines, (own, &scripts.list), handovers)?,
            placement: Vec::new(),
        };
        let waited = outlines.iter().map(|outline| outline.call_time).collect();
        Ok(Self { profile, diagnosis, unmatched: Some(unmatched), waited, least_ns })
    }
}
