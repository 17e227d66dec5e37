//! Moves a trace's records to their times in a replay. A rank's other threads move with its first.

use kymo_trace::excerpt::{OpenPage, Timetable};
use kymo_trace::paraver::{Header, Records, Role, State};
use kymo_trace::sort::Sorted;
use kymo_trace::{Error, Result};

use super::standing::{Standing, standings};
use super::{Network, Outcome, replay};

pub struct Schedule {
    /// It has each call's entry and exit.
    pub timetable: Timetable,
    pub outcome: Outcome,
}

/// Each starts with the same moment of the first rank as before, and keeps its pace. Gives the last one's new end.
fn place_bystanders(records: &Records, timetable: &mut Timetable) -> Result<u64> {
    let (standings, page, mut end) = (standings(records)?, &mut OpenPage::default(), 0);
    let first_rank = standings.iter().position(|&standing| standing == Standing::Rank).unwrap_or(0);
    for (task, team) in
        records.tasks().into_iter().enumerate().filter(|&(task, _)| standings[task] == Standing::Bystander)
    {
        let start = records.lines(team.start).peek()?.unwrap_or(0);
        let new_start = timetable.earliest(page, first_rank, start)?;
        timetable.add(task, start, new_start)?;
        end = team.fold(end, |end, thread| end.max(new_start + records.end_of(thread).saturating_sub(start)));
    }
    Ok(end.min(kymo_trace::LAST_TIME))
}

impl Schedule {
    pub fn of(records: &Records, network: &Network) -> Result<Self> {
        let mut timetable = Timetable::new(records);
        let outcome = replay(records, network, Vec::new(), Some(&mut |rank, old, new| timetable.add(rank, old, new)))?;
        let outcome = outcome.map_err(|cause| Error::new(&records.path, cause))?;
        if outcome.runtime > kymo_trace::LAST_TIME {
            return Err(Error::new(&records.path, "on that network the run is past the limit of 146 years"));
        }
        timetable.end = outcome.runtime.max(place_bystanders(records, &mut timetable)?);
        Ok(Self { timetable, outcome })
    }

    /// The records at their new times.
    pub fn apply(&self, records: &Records) -> Result<Records> {
        let mut builder = records.builder(Header { duration: self.timetable.end, ..records.header.clone() });
        // Rows of: a message, which of its four times, the new time.
        let mut times = records.sorter::<3, 2>();
        records.progress.begin("moving", records.objects.len() as u64);
        for (rank, thread) in
            records.tasks().into_iter().enumerate().flat_map(|(rank, team)| team.map(move |thread| (rank, thread)))
        {
            let (mut states, page) = (records.states(thread), &mut OpenPage::default());
            while let Some(State { time, cpu, state }) = states.take()? {
                let time =
                    self.timetable.latest(page, rank, time.start)?..self.timetable.earliest(page, rank, time.end)?;
                if !time.is_empty() {
                    builder.state(thread, State { time, cpu, state })?;
                }
            }
            let (mut lines, mut ends) = (records.lines(thread), records.ends(thread)?);
            let mut moved = |time| self.timetable.earliest(page, rank, time);
            while let Some(line) = lines.take()? {
                builder.line(thread, moved(line.time)?, line.cpu, line.pairs)?;
            }
            while let Some(end) = ends.take()? {
                let time = moved(end.time)?;
                match end.role {
                    Role::Send => {
                        times.push([end.message, 0, time])?;
                        times.push([end.message, 1, moved(end.related_time)?.max(time)])?;
                    }
                    Role::Post => times.push([end.message, 2, time])?,
                    Role::Wait => times.push([end.message, 3, time])?,
                }
            }
            records.progress.advance(1);
        }
        let times = Sorted::from_iter([times]);
        let mut times = times.walk();
        for message in records.messages() {
            let ((message, cpus), mut new) = (message?, [0; 4]);
            for time in &mut new {
                *time = times.take()?.map_or(0, |[.., time]| time);
            }
            builder.message((message.with_times(new), cpus))?;
        }
        builder.finish()
    }
}
