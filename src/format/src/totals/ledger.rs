//! All that is summed for a thread: its regions, and its messages by peer.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::chains::{Chain, Chains, MOST_CHAINS, grow};

/// The peer of a message whose other end is in another job, or in a communicator that is not defined.
pub const NO_RANK: u32 = u32::MAX;
/// The thread of the part that has all which has no part of its own.
pub const OTHER_THREADS: u32 = 0;

/// A finished [`Ledger`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Part {
    pub thread: u32,
    pub lived_ns: u64,
    pub chains: Vec<Chain>,
    /// By rising world rank.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub peers: Vec<(u32, Traffic)>,
    /// By rising world rank.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<(u32, Accesses)>,
}

/// Of the one-sided calls to one peer: how many wrote and their bytes, and how many read and their bytes.
pub type Accesses = [u64; 4];

/// What some threads of a process have summed.
pub struct ThreadSums {
    /// From 0, as readers count. Threads that were summed together come after the others.
    pub number: u32,
    /// How many threads it stands for.
    pub threads: u32,
    pub part: Part,
}

/// The messages to and from one peer. Sizes are of those that were sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "[u64; 9]", into = "[u64; 9]")]
pub struct Traffic {
    pub sent: u64,
    pub received: u64,
    /// Those during a pause are not in the other figures.
    pub sent_paused: u64,
    pub received_paused: u64,
    pub bytes: u64,
    pub smallest: u64,
    pub largest: u64,
    pub squares: u128,
}

impl From<[u64; 9]> for Traffic {
    fn from([sent, received, sent_paused, received_paused, bytes, smallest, largest, high, low]: [u64; 9]) -> Self {
        let squares = u128::from(high) << 64 | u128::from(low);
        Self { sent, received, sent_paused, received_paused, bytes, smallest, largest, squares }
    }
}

impl From<Traffic> for [u64; 9] {
    fn from(traffic: Traffic) -> Self {
        let Traffic { sent, received, sent_paused, received_paused, bytes, smallest, largest, squares } = traffic;
        [sent, received, sent_paused, received_paused, bytes, smallest, largest, (squares >> 64) as u64, squares as u64]
    }
}

impl Traffic {
    pub fn add(&mut self, other: &Self) {
        if other.sent > 0 && (self.sent == 0 || other.smallest < self.smallest) {
            self.smallest = other.smallest;
        }
        self.largest = self.largest.max(other.largest);
        self.squares = self.squares.saturating_add(other.squares);
        grow(&mut self.sent, other.sent);
        grow(&mut self.received, other.received);
        grow(&mut self.sent_paused, other.sent_paused);
        grow(&mut self.received_paused, other.received_paused);
        grow(&mut self.bytes, other.bytes);
    }
}

#[derive(Clone)]
pub struct Ledger {
    pub chains: Chains,
    pub lived_ns: u64,
    peers: FxHashMap<u32, Traffic>,
    targets: FxHashMap<u32, Accesses>,
}

impl Ledger {
    pub fn new(longest: u32) -> Self {
        Self {
            chains: Chains::new(longest, MOST_CHAINS),
            lived_ns: 0,
            peers: FxHashMap::default(),
            targets: FxHashMap::default(),
        }
    }

    pub fn send(&mut self, peer: u32, bytes: u64, is_paused: bool) {
        let (none, squares) = (Traffic::default(), u128::from(bytes).pow(2));
        self.peers.entry(peer).or_default().add(&match is_paused {
            true => Traffic { sent_paused: 1, ..none },
            false => Traffic { sent: 1, bytes, smallest: bytes, largest: bytes, squares, ..none },
        });
    }

    pub fn receive(&mut self, peer: u32, is_paused: bool) {
        let traffic = self.peers.entry(peer).or_default();
        grow(if is_paused { &mut traffic.received_paused } else { &mut traffic.received }, 1);
    }

    fn add_accesses(&mut self, peer: u32, more: Accesses) {
        self.targets.entry(peer).or_default().iter_mut().zip(more).for_each(|(sum, more)| grow(sum, more));
    }

    /// One that carries no value, such as an increment, counts as writing.
    pub fn access(&mut self, peer: u32, out: u64, into: u64) {
        self.add_accesses(peer, [(out > 0 || into == 0).into(), out, (into > 0).into(), into]);
    }

    pub fn absorb(&mut self, part: &Part) {
        grow(&mut self.lived_ns, part.lived_ns);
        self.chains.absorb(&part.chains, |name| name);
        part.peers.iter().for_each(|(peer, traffic)| self.peers.entry(*peer).or_default().add(traffic));
        part.targets.iter().for_each(|&(peer, accesses)| self.add_accesses(peer, accesses));
    }

    pub fn to_part(&self, thread: u32) -> Part {
        let mut peers: Vec<_> = self.peers.iter().map(|(peer, traffic)| (*peer, *traffic)).collect();
        peers.sort_unstable_by_key(|(peer, _)| *peer);
        let mut targets = Vec::from_iter(self.targets.clone());
        targets.sort_unstable();
        Part { thread, lived_ns: self.lived_ns, chains: self.chains.list(), peers, targets }
    }

    /// Forgets everything, and keeps the memory for another thread.
    pub fn clear(&mut self) {
        self.chains.clear();
        self.peers.clear();
        self.targets.clear();
        self.lived_ns = 0;
    }
}
