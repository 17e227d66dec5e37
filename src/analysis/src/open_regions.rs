//! Where a thread was when its process died, or where it is now.

use kymo_trace::{Ending, NameId, Peer, Process, Totals, Trace};
use serde::Serialize;

use crate::words::list;

/// Of a deeper stack, only the innermost regions are listed.
const MOST_REGIONS: usize = 64;

#[derive(Serialize)]
pub struct OpenRegions<'a> {
    pub process: u32,
    pub thread: u32,
    /// Outermost first.
    pub regions: Vec<&'a str>,
    pub depth: usize,
    /// The rank that the open MPI call deals with.
    pub peer: Option<u32>,
    pub text: String,
}

impl<'a> OpenRegions<'a> {
    /// For a thread with this number and name. `open` has the innermost region first.
    pub(crate) fn of(
        trace: &'a Trace,
        process: &Process,
        (thread, name): (u32, Option<String>),
        depth: usize,
        open: &[(NameId, Option<Peer>)],
    ) -> Option<Self> {
        open.first()?;
        let text = |name: NameId| trace.names[name as usize].text.as_str();
        let mut who = trace.describe_task(process.task);
        if process.threads.len() > 1 || thread > 0 {
            who = format!("thread {thread}{} of {who}", name.map(|name| format!(" ({name})")).unwrap_or_default());
        }
        let places = open.iter().enumerate().map(|(outwards, &(name, peer))| {
            format!("{} {}{}", if outwards == 0 { "in" } else { "inside" }, text(name), peer_phrase(text(name), peer))
        });
        Some(Self {
            process: process.task,
            thread,
            regions: open.iter().take(MOST_REGIONS).rev().map(|&(name, _)| text(name)).collect(),
            depth,
            peer: open.iter().find_map(|&(_, peer)| if let Some(Peer::Rank(rank)) = peer { Some(rank) } else { None }),
            text: format!("{who} {} {}", if process.ending == Ending::Running { "is" } else { "was" }, list(places)),
        })
    }

    /// Those of processes that keep totals.
    pub(crate) fn in_totals(trace: &'a Trace) -> impl Iterator<Item = Self> {
        trace.processes.iter().filter(|process| process.ending != Ending::Clean).flat_map(move |process| {
            process.totals.iter().flat_map(Totals::open).filter_map(move |(thread, names)| {
                let open: Vec<_> = names.iter().rev().map(|&name| (name, None)).collect();
                Self::of(trace, process, (thread, None), open.len(), &open)
            })
        })
    }
}

fn peer_phrase(call: &str, peer: Option<Peer>) -> String {
    let mentions = |word| call.to_ascii_lowercase().contains(word);
    let direction = match () {
        () if mentions("recv") || mentions("probe") => "from",
        () if mentions("send") => "to",
        () => "with",
    };
    match peer {
        Some(Peer::Rank(rank)) => format!(" {direction} rank {rank}"),
        Some(Peer::Any) => " from any rank".into(),
        _ => String::new(),
    }
}
