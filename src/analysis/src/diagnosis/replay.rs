//! Goes through the cues in time order, and finds who waited for whom.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use kymo_trace::messages::{self, Matcher, Message};
use kymo_trace::sort::Sorted;
use kymo_trace::{Result, Trace};

use super::acts::Act;
use super::cues::{Cue, Cues};
use super::meetings::{Arrival, Meetings};
use super::results::Kind;
use super::roles::{Role, Roles};
use super::script::Class;
use super::stage::Stage;
use super::teams::Teams;

/// No MPI makes a sender wait with a message of up to this size, unless it is asked to.
const EAGER_BYTES: u64 = 256;

/// The cues of the messages that this member's share has sent, and how many of all messages are unmatched.
pub fn cues_of_messages(trace: &Trace, roles: &Roles<'_>, matchers: Vec<Matcher<'_>>) -> Result<(Cues, u64)> {
    // A probe waits before the receive is posted.
    let (mut cues, has_polls) = (Cues::new(trace), roles.has(|role| role == Role::Mpi(Class::Poll)));
    let tally = messages::pair_share(trace, matchers, |message| {
        let Message {
            sender, receiver, logical_send: sent, logical_receive: posted, physical_receive: received, ..
        } = message;
        if sent > posted || has_polls {
            Cue::Send { sender, received }.add_to(&mut cues, sent.min(received), receiver)?;
        }
        if posted > sent && (posted <= message.physical_send || message.bytes > EAGER_BYTES) {
            Cue::Post { receiver, sent }.add_to(&mut cues, posted, sender)?;
        }
        Ok(())
    })?;
    Ok((cues, tally.unmatched))
}

/// Does one act. It gives up as soon as it, or another that shares `is_in_vain`, is in doubt.
pub fn replay(
    trace: &Trace,
    cues: &Sorted<4, 2>,
    act: &Act,
    stage: &mut Stage<'_>,
    is_in_vain: &AtomicBool,
) -> Result<()> {
    let (mut meetings, mut teams, mut rows) = (Meetings::new(trace), Teams::new(trace), cues.walk());
    let (mut end, mut counts) = (act.times.start, false);
    for step in 1u64.. {
        let Some((time, thread, cue)) = rows.take_if(|row| row[0] < end)?.map(Cue::of_row) else {
            if std::mem::replace(&mut counts, true) {
                break;
            }
            stage.raise_curtain(trace);
            end = act.times.end;
            continue;
        };
        match cue {
            Cue::Send { sender, received } => {
                if stage.call_at(thread, time)?.is_some_and(|call| received <= call.exit || call.class == Class::Poll) {
                    stage.wait([thread, sender], None, time, Kind::LateSender)?;
                }
            }
            // The trace does not tell which wait finishes a send, so any may. A later cause would replace this one.
            Cue::Post { receiver, sent } => {
                if stage.call_at(thread, time)?.is_some_and(|call| call.entry <= sent || call.class == Class::Wait) {
                    stage.wait([thread, receiver], None, time, Kind::LateReceiver)?;
                }
            }
            Cue::Arrive { series, is_root, is_immediate, exit } => {
                meetings.arrive(stage, series, Arrival { thread, entry: time, exit, is_immediate }, is_root)?;
            }
            Cue::Fork { team } => teams.fork(thread, team, time),
            Cue::Start { team } => teams.start(stage, thread, team)?,
            Cue::Reach { team, barrier } => teams.reach(thread, team, barrier, time),
            Cue::Release { team, barrier } => teams.release(stage, thread, team, barrier)?,
            Cue::Retire { team } => teams.retire(stage, thread, team, time)?,
        }
        if step.is_multiple_of(1 << 16) {
            trace.progress.advance(1 << 16);
            if counts && stage.is_doubtful || is_in_vain.load(Relaxed) {
                is_in_vain.store(true, Relaxed);
                stage.is_doubtful = true;
                break;
            }
        }
    }
    Ok(())
}
