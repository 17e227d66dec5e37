//! The POP efficiencies. `docs/efficiency.md` defines them.

pub mod metrics;
mod times;

use std::ops::Range;
use std::path::PathBuf;

use kymo_trace::paraver::Records;
use kymo_trace::paraver::interest::{self, Marks};
use kymo_trace::{Error, Result};
use rayon::prelude::*;

pub use self::times::ThreadTimes;
use crate::replay::standing::{Standing, standings};
use crate::replay::{Network, Wishes, replay};
use crate::words::{count, duration};

/// What takes more than this share of a run is worth a remark.
const NOTABLE: f64 = 0.05;
/// A replay may be longer than its run by this factor before that is worth one.
const LONGEST_REPLAY: f64 = 1.01;

/// What one run's efficiencies are computed from.
pub struct Run {
    pub trace: PathBuf,
    /// For each rank that left a trace, its threads.
    pub ranks: Vec<Vec<ThreadTimes>>,
    pub runtime: u64,
    /// `None` if the replay can't finish.
    pub ideal_runtime: Option<u64>,
    pub region_of_interest: Option<Range<u64>>,
    /// What a reader of the figures should know, each as a sentence.
    pub remarks: Vec<String>,
}

impl Run {
    pub fn of(records: &Records, only_region_of_interest: bool, ideal: &Network) -> Result<Self> {
        let (mut remarks, standings) = (Vec::new(), standings(records)?);
        let marks = if only_region_of_interest { marks(records, &standings, &mut remarks)? } else { Vec::new() };
        let region_of_interest = interest::window(&marks);
        let (window, teams) = (region_of_interest.clone().unwrap_or(0..u64::MAX), records.tasks());
        records.progress.begin("summing", records.objects.len() as u64);
        let of_rank = |(rank, team): (usize, &Range<usize>)| {
            let of_thread = |thread| {
                records.progress.advance(1);
                Ok(ThreadTimes { rank, thread: thread - team.start, ..times::of_thread(records, thread, &window)? })
            };
            team.clone().into_par_iter().map(of_thread).collect::<Result<Vec<_>>>()
        };
        // The replay needs the ends of messages, and sorting those takes only one core.
        let (ranks, _) = rayon::join(
            || teams.par_iter().enumerate().map(of_rank).collect::<Result<Vec<_>>>(),
            || records.ends(0).is_ok(),
        );
        let mut ranks = ranks?;
        let wishes = ranks.iter_mut().zip(&teams).map(|(threads, team)| {
            let own = || marks.get(team.clone()).into_iter().flatten();
            let marks = [own().filter_map(|own| own[0]).min(), own().filter_map(|own| own[1]).max()];
            let mut skipped = std::mem::take(&mut threads[0].disabled);
            // Before its own entry a rank is not yet in the region, and the others wait for it.
            skipped.retain(|off| marks[0].is_none_or(|on| off.start >= on));
            Wishes { skipped, marks }
        });
        let wishes = wishes.collect();
        ranks.retain(|threads| standings[threads[0].rank] == Standing::Rank);
        ranks.iter_mut().for_each(|threads| threads.retain(|own| own.thread == 0 || !own.is_aside));
        let threads = || ranks.iter().flatten();
        let runtime = threads().map(|thread| thread.runtime_ns).max().unwrap_or(0);
        if runtime == 0 {
            return Err(Error::new(&records.path, "it has no running time to judge"));
        }
        if ranks.len() > 1 && !threads().any(|thread| thread.has_waited) {
            return Err(Error::new(
                &records.path,
                "no MPI call was seen in it, so waiting can't be told from useful time",
            ));
        }
        let ideal_runtime = match replay(records, ideal, wishes, None)? {
            Ok(mut outcome) => {
                remarks.append(&mut outcome.remarks);
                Some(interest::window(&outcome.marks).map_or(outcome.runtime, |window| window.end - window.start))
            }
            Err(deadlock) => {
                remarks.push(format!("no ideal runtime, since {deadlock}"));
                None
            }
        };
        if let Some(ideal) = ideal_runtime.filter(|&ideal| ideal as f64 > LONGEST_REPLAY * runtime as f64) {
            remarks.push(format!(
                "the replay takes longer than the run ({} for {}), as its rules make ranks wait where they did not; \
                 serialisation and transfer efficiency don't hold",
                duration(ideal),
                duration(runtime)
            ));
        }
        let having = |wanted| standings.iter().filter(|&&standing| standing == wanted).count();
        if let missing @ 1.. = having(Standing::Missing) {
            let present = ranks.len();
            remarks.push(format!(
                "the figures are those of the {present} of {} ranks that have records",
                present + missing
            ));
        }
        if let bystanders @ 1.. = having(Standing::Bystander) {
            remarks.push(format!("left out: {} beside the ranks", count(bystanders as u64, "process")));
        }
        if threads().any(|own| own.thread > 0 && own.serial_useful_ns as f64 > NOTABLE * runtime as f64) {
            remarks.push(
                "threads run outside OpenMP, and any waiting that the trace does not show counts as useful".into(),
            );
        }
        let start_up = threads().map(|thread| thread.initialised).max().unwrap_or(0);
        if !only_region_of_interest && start_up as f64 > NOTABLE * runtime as f64 {
            let (start_up, runtime) = (duration(start_up), duration(runtime));
            remarks.push(format!("start-up takes {start_up} of {runtime} and skews the figures; --roi leaves it out"));
        }
        Ok(Self { trace: records.path.clone(), ranks, runtime, ideal_runtime, region_of_interest, remarks })
    }

    pub fn threads(&self) -> impl Iterator<Item = &ThreadTimes> + Clone {
        self.ranks.iter().flatten()
    }

    /// The order of a scaling series.
    pub fn size(&self) -> (usize, usize) {
        (self.ranks.len(), self.threads().count())
    }
}

/// By thread.
fn marks(records: &Records, standings: &[Standing], remarks: &mut Vec<String>) -> Result<Vec<Marks>> {
    let (mut switches, mpi) = interest::marks(records)?;
    for (team, &standing) in records.tasks().into_iter().zip(standings) {
        let finalize = mpi[team.clone()].iter().filter_map(|own| own[1]).max();
        for thread in team {
            switches[thread] = match (switches[thread], finalize) {
                _ if standing != Standing::Rank => [None; 2],
                // Tracing stays on to the end, but MPI's shutting down is of no interest.
                ([Some(on), Some(off)], Some(finalize)) if off == records.end_of(thread) && on < finalize => {
                    [Some(on), Some(off.min(finalize))]
                }
                (own, _) => own,
            };
        }
    }
    let found = [switches, mpi].into_iter().find(|marks| interest::window(marks).is_some());
    if found.is_none() {
        remarks.push("it marks no region of interest and has no MPI_Init, so the whole trace counts".into());
    }
    Ok(found.unwrap_or_default())
}
