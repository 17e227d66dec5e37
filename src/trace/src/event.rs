//! What happens on a thread. A thread's events come in time order, and its regions are properly nested.

use serde::{Deserialize, Serialize};

use crate::arguments::Arguments;
use crate::{NameId, Phase, Scope};

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// In nanoseconds since the run began.
    pub time: u64,
    pub what: What,
    /// Only for a consumer that wants them.
    pub arguments: Option<Arguments>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum What {
    Begin(NameId),
    /// Opens a region that was recorded whole. It gets an `End` like any other.
    Complete {
        name: NameId,
        duration: u64,
    },
    /// Closes the innermost open region.
    End(NameId, Closing),
    /// A region recorded whole that does not nest with the others. Those of one lane don't overlap; lanes count from 0.
    Overlap {
        name: NameId,
        duration: u64,
        lane: u32,
    },
    /// An end whose region was not open.
    StrayEnd(NameId),
    /// An end whose begin was dropped.
    OrphanEnd(NameId),
    /// An instant, or an event of any other phase that is neither a region's nor a counter's.
    Point {
        name: NameId,
        phase: Phase,
        scope: Scope,
        id: Option<Id>,
    },
    Counter(NameId, f64),
    /// Whom the open call deals with, as known when it began.
    Peer(Peer),
    Send(Transfer),
    Receive(Transfer),
    Collective(Collective),
    /// The open region stands for this many calls.
    Repeated(u64),
    Moved(Moved),
    Pause,
    Resume,
    /// The thread has just spent this long waiting for the flusher.
    Stall(u64),
    /// Events are missing before this one.
    Gap,
    /// The program passed something that can't be a name.
    BadName,
}

/// Ties together the events of an async operation, a flow or an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Id {
    Number(u64),
    Name(NameId),
}

/// Why a region ends where it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Closing {
    Recorded,
    /// Its duration has passed.
    Complete,
    /// A region around it ended.
    Crossed,
    /// Its thread or its process ended cleanly.
    Unended,
    /// Its process died in it, or is still in it.
    Interrupted,
    /// Its end is among events that are missing.
    Lost,
}

impl Closing {
    /// Whether the reader, and not the program, gave the region its end.
    pub fn is_repair(self) -> bool {
        !matches!(self, Self::Recorded | Self::Complete)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Peer {
    Rank(u32),
    Any,
    /// `MPI_PROC_NULL`.
    Nobody,
    /// It is in another job, or in a communicator that the trace does not define.
    Unknown,
}

/// One end of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    /// The index of its communicator and the peer's rank in the world, if they are known.
    pub route: Option<(u32, u32)>,
    pub tag: i32,
    /// Tells apart receives that were posted by one call.
    pub order: u32,
    /// When the send began or the receive was posted.
    pub posted: u64,
    pub bytes: u64,
    /// It happened during a pause, outside any recorded call, and only holds its place in the order of messages.
    pub paused: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Collective {
    pub communicator: Option<u32>,
    pub sent: u64,
    pub received: u64,
    pub is_root: bool,
}

/// Data that a call moved with no partner call: to or from another rank's memory, a device or a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moved {
    /// Out of the caller's memory, and into it.
    pub sent: u64,
    pub received: u64,
    /// For another rank's memory, as in [`Transfer`].
    pub route: Option<(u32, u32)>,
}
