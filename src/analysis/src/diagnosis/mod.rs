//! Why a program is slow: who waited for whom, the critical path, and where threads ran. See `docs/diagnosis.md`.
//!
//! One reading gives the profile, a short script for each thread, and the cues at which threads release each other.
//! The scripts are then replayed by the cues.

mod actor;
mod blame;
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
use std::collections::BTreeMap;

use kymo_trace::excerpt::Selection;
use kymo_trace::messages::Matcher;
use kymo_trace::sort::Sorted;
use kymo_trace::{Result, Trace};
use serde::Serialize;

pub use self::results::{CriticalPath, Finding, Kind, NO_REGION, PAUSED, PathRank, PathRegion, Place, Wait};
use self::roles::{Role, Roles};
use self::scribe::Scribe;
use self::stage::Stage;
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
            let (profile, diagnosis, unmatched) = diagnose(trace, longest, None)?;
            let verdict = unmatched
                .map_or_else(|| Verdict::of(trace), |unmatched| Ok(Verdict::new(trace, &profile, unmatched)))?;
            return Ok(Self { verdict, diagnosis, profile });
        };
        let (profile, diagnosis) = if part.ranks.is_some() {
            // The chosen ranks may wait for any other.
            let all_ranks = whole.clone().narrowed(&Selection { ranks: None, ..part.clone() })?;
            (Profile::with_call_paths(trace, longest)?, diagnose(&all_ranks, 0, Some(part))?.1)
        } else {
            diagnose(trace, longest, None).map(|(profile, diagnosis, _)| (profile, diagnosis))?
        };
        Ok(Self { verdict: Verdict::of(whole)?, diagnosis, profile })
    }
}

/// Also gives the number of unmatched messages, if the timeline tells. Only the waits of the `chosen` ranks count.
fn diagnose<'a>(
    trace: &'a Trace,
    longest: u32,
    chosen: Option<&Selection>,
) -> Result<(Profile<'a>, Diagnosis, Option<u64>)> {
    let roles = &Roles::of(trace);
    let is_chosen = |task: u32| chosen.is_none_or(|chosen| chosen.task(task).is_some());
    let mut diagnosis = Diagnosis::default();
    let (profile, unmatched, waited, least_ns) = if is_profile_only(trace) || !roles.has(|role| role != Role::Work) {
        let profile = Profile::with_call_paths(trace, longest)?;
        let least_ns = findings::least_ns(trace, profile.thread_time_ns, 0);
        (profile, Some(0).filter(|_| !roles.has(|role| role != Role::Work)), Vec::new(), least_ns)
    } else {
        let (profile, consumers) =
            Profile::beside(trace, longest, || (Scribe::new(trace, roles), Matcher::new(trace)))?;
        let (scribes, matchers): (Vec<_>, _) = consumers.into_iter().unzip();
        let (of_messages, unmatched) = replay::cues_of_messages(trace, roles, matchers)?;
        let (cues, scripts): (Vec<_>, Vec<_>) = scribes.into_iter().map(|scribe| (scribe.cues, scribe.scripts)).unzip();
        let scripts = Scribe::in_order(trace, scripts.into_iter().flatten());

        let mut stage = Stage::new(trace, roles, &scripts, chosen)?;
        replay::replay(trace, &Sorted::from_iter(cues.into_iter().chain([of_messages])), &mut stage)?;
        let (books, handovers) = stage.finish();
        diagnosis.critical_path = path::critical_path(trace, roles, &scripts, handovers)?;

        let mut waits = BTreeMap::<_, u64>::new();
        for (&((kind, _), cause), &lost) in &books.sums {
            let sum = waits.entry((kind, cause.task, roles.text(cause.region))).or_default();
            *sum = sum.saturating_add(lost);
        }
        let wait =
            |((kind, rank, region), lost_ns): ((_, _, &str), _)| Wait { kind, rank, region: region.into(), lost_ns };
        diagnosis.waits = waits.into_iter().map(wait).collect();
        diagnosis.waits.sort_by_key(|wait| Reverse(wait.lost_ns));

        let counted = || scripts.iter().zip(&trace.threads).filter(|(_, thread)| is_chosen(thread.task));
        let thread_time = counted().map(|(script, _)| script.end - script.start).fold(0, u64::saturating_add);
        let edge_time = counted().map(|(script, _)| script.edge_time).fold(0, u64::saturating_add);
        let least_ns = findings::least_ns(trace, thread_time, edge_time);
        let writer = findings::Writer { trace, roles, profile: &profile, thread_time };
        diagnosis.findings = writer.findings(books.sums.into_iter(), least_ns);
        (profile, Some(unmatched), scripts.iter().map(|script| script.call_time).collect(), least_ns)
    };
    let (mut places, shared) = placement::examine(trace, &waited, least_ns);
    places.retain(|place| is_chosen(place.rank));
    diagnosis.findings.extend(shared.filter(|_| places.iter().any(|place| place.shared)));
    diagnosis.findings.sort_by_key(|finding| Reverse(finding.lost_ns));
    diagnosis.findings.truncate(MOST_FINDINGS);
    Ok((profile, Diagnosis { placement: places, ..diagnosis }, unmatched))
}
