//! The moments at which one thread may release another. The replay takes those of all threads in time order.

use kymo_trace::sort::Sorter;
use kymo_trace::{NameId, Result};

/// The time, the kind with the thread, and two details.
pub type Cues = Sorter<4, 2>;

/// Teams of OpenMP are known by their process and by the name of their parallel region.
#[derive(Clone, Copy, Debug)]
pub enum Cue {
    /// The thread forks a team.
    Fork { team: NameId },
    /// The worker starts its part.
    Start { team: NameId },
    /// The thread enters its n-th barrier in the region.
    Reach { team: NameId, barrier: u64 },
    /// The first thread of the team leaves that barrier.
    Release { team: NameId, barrier: u64 },
    /// The worker ends, after its last region.
    Retire { team: NameId },
    /// `sender` sends what the thread gets at `received`.
    Send { sender: usize, received: u64 },
    /// `receiver` asks for what the thread began to send at `sent`.
    Post { receiver: usize, sent: u64 },
    /// The thread enters the next collective of a series.
    Arrive { series: u32, is_root: bool, is_immediate: bool, exit: u64 },
}

/// The barrier that closes a parallel region.
pub const CLOSING: u64 = u64::MAX;
/// The series of the start and of the end of MPI. Others are communicators.
pub const INIT: u32 = u32::MAX;
pub const FINALIZE: u32 = u32::MAX - 1;

impl Cue {
    #[inline(always)]
    pub fn add_to(self, cues: &mut Cues, time: u64, thread: usize) -> Result<()> {
        let (kind, first, second) = match self {
            Self::Reach { team, barrier } => (0, team.into(), barrier),
            Self::Release { team, barrier } => (1, team.into(), barrier),
            Self::Fork { team } => (2, team.into(), 0),
            Self::Start { team } => (3, team.into(), 0),
            Self::Retire { team } => (4, team.into(), 0),
            Self::Send { sender, received } => (5, sender as u64, received),
            Self::Post { receiver, sent } => (6, receiver as u64, sent),
            Self::Arrive { series, is_root, is_immediate, exit } => {
                (7, u64::from(series) << 2 | u64::from(is_root) << 1 | u64::from(is_immediate), exit)
            }
        };
        cues.push([time, kind << 32 | thread as u64, first, second])
    }

    /// With its time and its thread.
    #[inline(always)]
    pub fn of_row([time, what, first, second]: [u64; 4]) -> (u64, usize, Self) {
        let team = first as NameId;
        let cue = match what >> 32 {
            0 => Self::Reach { team, barrier: second },
            1 => Self::Release { team, barrier: second },
            2 => Self::Fork { team },
            3 => Self::Start { team },
            4 => Self::Retire { team },
            5 => Self::Send { sender: first as usize, received: second },
            6 => Self::Post { receiver: first as usize, sent: second },
            _ => Self::Arrive {
                series: (first >> 2) as u32,
                is_root: first & 2 != 0,
                is_immediate: first & 1 != 0,
                exit: second,
            },
        };
        (time, what as u32 as usize, cue)
    }
}
