//! Matches collectives by their order on their communicator.

use std::collections::{BTreeMap, HashMap};

use foldhash::fast::FixedState;
use kymo_trace::Result;
use kymo_trace::paraver::Records;

use super::script::{Call, Calls, Class};

/// An application and a communicator, and the place in its order.
pub type Key = (Communicator, u64);
/// `None` is the world as `MPI_Init` meets in it.
type Communicator = (u32, Option<u32>);

#[derive(Default)]
pub struct Meeting {
    pub arrived: usize,
    pub last_arrival: f64,
    /// Those of the root, or else of the last to arrive.
    pub bytes: [u64; 2],
    pub has_root: bool,
    /// When it is over, once all have arrived.
    pub end: Option<f64>,
    pub waiting: Vec<usize>,
    /// How many members may still ask when it ends.
    pub askers: usize,
}

pub struct Meetings {
    /// How many of each communicator's members are replayed.
    sizes: HashMap<Communicator, usize, FixedState>,
    /// By rank: how many collectives it has entered.
    counts: HashMap<(usize, Communicator), u64, FixedState>,
    pub open: HashMap<Key, Meeting, FixedState>,
}

impl Meetings {
    /// `is_present` is by rank.
    pub fn new(records: &Records, is_present: &[bool]) -> Self {
        let (header, offsets) = (&records.header, records.header.task_offsets());
        let mut sizes = HashMap::<_, usize, _>::default();
        for ((application, tasks), &offset) in (1..).zip(&header.applications).zip(&offsets) {
            let present = &is_present[offset..][..tasks.len()];
            sizes.insert((application, None), present.iter().filter(|&&is_present| is_present).count());
            for group in header.communicators.iter().filter(|group| group.application == application) {
                let members =
                    group.tasks.iter().filter(|&&task| present.get((task as usize).wrapping_sub(1)) == Some(&true));
                sizes.insert((application, Some(group.id)), members.count());
            }
        }
        for &[application, id, first, _, second, _] in &header.intercommunicators {
            let size = [first, second].iter().filter_map(|&side| sizes.get(&(application, Some(side)))).sum();
            sizes.insert((application, Some(id)), size);
        }
        Self { sizes, counts: HashMap::default(), open: HashMap::default() }
    }

    /// The meeting that a call belongs to. A collective without a known communicator has none.
    pub fn enter(&mut self, rank: usize, application: u32, call: &Call) -> Option<Key> {
        let communicator = match call.class() {
            Class::Init => (application, None),
            Class::Reduce | Class::Collective | Class::NonBlockingCollective => (application, Some(call.communicator?)),
            _ => return None,
        };
        self.sizes.get(&communicator).filter(|&&size| size > 0)?;
        let count = self.counts.entry((rank, communicator)).or_default();
        *count += 1;
        Some((communicator, *count))
    }

    pub fn size(&self, key: Key) -> usize {
        self.sizes[&key.0]
    }
}

/// The roots of the reductions. A part takes its root's link, perhaps before the root has said that it is the root.
///
/// It holds only those at which a communicator's root changes, so that it does not grow with the trace.
#[derive(Default)]
pub struct Roots(BTreeMap<Key, usize>);

impl Roots {
    pub fn of(records: &Records, is_present: &[bool]) -> Result<Self> {
        let (mut changes, mut meetings) = (BTreeMap::new(), Meetings::new(records, is_present));
        for (rank, team) in records.tasks().into_iter().enumerate().filter(|&(rank, _)| is_present[rank]) {
            let (mut calls, mut was_root) = (Calls::of(records, team.start), HashMap::new());
            while let Some(call) = calls.take()? {
                let key = meetings.enter(rank, records.objects[team.start].application, &call);
                if let Some(key) = key.filter(|_| call.class() == Class::Reduce)
                    && was_root.insert(key.0, call.is_root) != Some(true)
                    && call.is_root
                {
                    changes.insert(key, rank);
                }
            }
        }
        Ok(Self(changes))
    }

    pub fn of_reduction(&self, key: Key) -> Option<usize> {
        self.0.range((key.0, 0)..=key).next_back().map(|(_, &root)| root)
    }
}
