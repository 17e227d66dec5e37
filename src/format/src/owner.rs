//! Identifies a process well enough to tell later, or from elsewhere, whether it still runs.

use std::fs;
use std::os::unix::fs::MetadataExt;

use serde::{Deserialize, Serialize};

/// Deeper than any real chain of shells and launchers.
const MAX_ANCESTORS: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Owner {
    pub boot_id: String,
    /// The inode number of the namespace in which `pid` holds.
    pub pid_namespace: u64,
    pub pid: u32,
    /// In clock ticks since boot, as `/proc` gives it.
    pub start_time: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Liveness {
    Live,
    Dead,
    /// It is on another node or in another container.
    Unknown,
}

struct Status {
    dead: bool,
    parent: u32,
    start_time: u64,
}

impl Status {
    fn of(process: impl std::fmt::Display) -> Option<Self> {
        let stat = fs::read(format!("/proc/{process}/stat")).ok()?;
        // The command's name comes before these fields, in parentheses, and may hold anything.
        let fields = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?;
        let field = |number: usize| fields.split_whitespace().nth(number - 3);
        Some(Self {
            // A main thread that has ended before the others also shows as a zombie.
            dead: matches!(field(3)?, "Z" | "X") && matches!(field(20)?, "0" | "1"),
            parent: field(4)?.parse().ok()?,
            start_time: field(22)?.parse().ok()?,
        })
    }
}

/// The inode number of one of this process's namespaces, or 0.
pub fn namespace(name: &str) -> u64 {
    fs::metadata(format!("/proc/self/ns/{name}")).map_or(0, |metadata| metadata.ino())
}

/// The pid and start time of this process's parent, its parent, and so on.
pub fn ancestors() -> Vec<(u32, u64)> {
    let parent_of = |status: &Status| Some((status.parent, Status::of(status.parent)?));
    std::iter::successors(Status::of("self").as_ref().and_then(parent_of), |(_, status)| parent_of(status))
        .map(|(pid, status)| (pid, status.start_time))
        .take(MAX_ANCESTORS)
        .collect()
}

impl Owner {
    /// The process `pid` as seen from this one. Without `/proc`, only the pid is known.
    pub fn of(pid: u32) -> Self {
        Self {
            boot_id: fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default().trim().into(),
            pid_namespace: namespace("pid"),
            pid,
            start_time: Status::of(pid).map_or(0, |status| status.start_time),
        }
    }

    pub fn liveness(&self) -> Liveness {
        let here = Self::of(self.pid);
        if self.start_time == 0 || here.boot_id != self.boot_id || here.pid_namespace != self.pid_namespace {
            Liveness::Unknown
        } else if here.start_time == self.start_time && Status::of(self.pid).is_some_and(|status| !status.dead) {
            Liveness::Live
        } else {
            Liveness::Dead
        }
    }
}
