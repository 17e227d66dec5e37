//! Gives each communicator an id within the process, and a key on which its members agree without talking.
//!
//! The members of a communicator make its children in the same order. So a child is known by its parent's key, its
//! own members, and the number of children with those members that came before it.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Mutex, MutexGuard, PoisonError};

use kymo_format::members::Members;
use kymo_format::record::{Communicator, Rank, Record, WORLD};
use kymo_probe_support::registry::Registry;

use crate::boundary::arguments::Pointer;
use crate::boundary::handles::Comm;
use crate::boundary::library::{Library, SUCCESS, World};
use crate::boundary::{keeping_errno, recorder};
use crate::call::Call;
use crate::startup;

const UNKNOWN: u32 = 0;

/// The own group, and the other side of an inter-communicator.
type Sides = (Members, Option<Members>);

/// What tells apart the children of one parent, besides their members and their order.
#[derive(Clone, Copy, Hash)]
enum Origin {
    World,
    Own,
    Collective,
    /// Threads may make these from one parent at the same time, and so in any order.
    Tagged(c_int),
}

#[derive(Default)]
struct Family {
    key: u64,
    sides: Sides,
    /// How many children there were so far, by the hash of their origin and members.
    children: BTreeMap<u64, u64>,
}

struct Families {
    rank: c_int,
    last_id: u32,
    /// The communicators that are alive, by id. [`UNKNOWN`] stands in as the parent of those that have no other.
    families: BTreeMap<u32, Family>,
}

static HAS_WORLD: AtomicBool = AtomicBool::new(false);
static IDS: Registry<usize, AtomicU32> = Registry::new();
static REGISTRY: Mutex<Families> = Mutex::new(Families { rank: 0, last_id: UNKNOWN, families: BTreeMap::new() });

/// Never held across an MPI call.
fn registry() -> MutexGuard<'static, Families> {
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The same in every process: `DefaultHasher::new` has fixed keys.
fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Families {
    fn add(&mut self, comm: Comm, parent: u32, origin: Origin, sides: Sides) {
        let (members, remote) = &sides;
        // Each side of an inter-communicator calls the other remote.
        let both = (Some(members).min(remote.as_ref()), Some(members).max(remote.as_ref()));
        let kind = hash((origin, both));
        let parent = self.families.entry(parent).or_default();
        let earlier = parent.children.entry(kind).or_default();
        let key = match origin {
            Origin::World => Communicator::world(members.len() as u32).key,
            _ => hash((parent.key, kind, *earlier)),
        };
        *earlier += 1;

        self.last_id += 1;
        let id = self.last_id;
        let definition = Communicator { id, key, members: members.clone(), remote: remote.clone() };
        recorder::define(Record::Communicator(definition));
        self.families.insert(id, Family { key, sides, children: BTreeMap::new() });
        IDS.get_or_make(comm.0, Default::default).store(id, Relaxed);
    }
}

#[inline(always)]
fn known_id(comm: Comm) -> u32 {
    IDS.get(comm.0).map_or(UNKNOWN, |id| id.load(Relaxed))
}

/// Any handle may be asked for, also an invalid one.
#[inline(always)]
pub fn id_of(mpi: &Library, comm: Comm) -> u32 {
    // Most messages go there, and need not wait for a search.
    if comm == mpi.comm_world && HAS_WORLD.load(Relaxed) {
        return WORLD;
    }
    match known_id(comm) {
        UNKNOWN if comm == mpi.comm_world || comm == mpi.comm_self => define_predefined(mpi, comm),
        id => id,
    }
}

/// Records, once, which rank this is. Returns that, and where world ranks come from, if MPI can tell.
pub fn define_world(mpi: &Library) -> Option<(c_int, World)> {
    let world = startup::world(mpi)?;
    if !HAS_WORLD.load(Relaxed) {
        let ([rank, size], version) = (mpi.place_in(world), mpi.version());
        let mut registry = registry();
        if registry.last_id < WORLD {
            recorder::define(Record::Rank(Rank { rank: rank as u32, size: size as u32 }));
            recorder::fact("mpi_library", &version);
            registry.add(mpi.comm_world, UNKNOWN, Origin::World, (Members::world(size as u32), None));
            registry.rank = rank;
            HAS_WORLD.store(true, Relaxed);
        }
    }
    Some((registry().rank, world))
}

/// Done at the first use, since a program may start MPI in a way that the probe does not see.
#[cold]
#[inline(never)]
fn define_predefined(mpi: &Library, comm: Comm) -> u32 {
    keeping_errno(|| {
        let Some((rank, _)) = define_world(mpi) else { return UNKNOWN };
        let mut registry = registry();
        if known_id(comm) == UNKNOWN {
            registry.add(comm, UNKNOWN, Origin::Own, (Members::from_iter([rank]), None));
        }
        known_id(comm)
    })
}

/// Records a call that makes a communicator. A copy has its parent's members.
fn construct(mut call: Call, parent: Option<Comm>, origin: Origin, new: Pointer<Comm>, is_copy: bool) -> c_int {
    call.begin();
    let mpi = call.mpi;
    let define = || {
        let new = new.get().filter(|&new| new != mpi.comm_null)?;
        let (_, world) = define_world(mpi)?;
        let id = parent.map_or(UNKNOWN, |parent| id_of(mpi, parent));
        // The result of `MPI_Comm_idup` can't be asked anything yet.
        let model = parent.filter(|_| is_copy).unwrap_or(new);
        let known =
            registry().families.get(&id).filter(|_| is_copy && id != UNKNOWN).map(|family| family.sides.clone());
        let sides = known.unwrap_or_else(|| mpi.members(model, world));
        registry().add(new, id, origin, sides);
        Some(())
    };
    call.finish(|| _ = keeping_errno(define))
}

pub fn duplicate(call: Call, parent: Comm, new: Pointer<Comm>) -> c_int {
    construct(call, Some(parent), Origin::Collective, new, true)
}

pub fn derive(call: Call, parent: Comm, new: Pointer<Comm>) -> c_int {
    construct(call, Some(parent), Origin::Collective, new, false)
}

pub fn derive_tagged(call: Call, parent: Comm, tag: c_int, new: Pointer<Comm>) -> c_int {
    construct(call, Some(parent), Origin::Tagged(tag), new, false)
}

/// For a communicator whose members have no parent in common.
pub fn join(call: Call, new: Pointer<Comm>) -> c_int {
    construct(call, None, Origin::Collective, new, false)
}

pub fn free(mut call: Call, comm: Pointer<Comm>) -> c_int {
    call.begin();
    // Forgotten first, since another thread may be given the handle before the real call returns.
    let forgotten = comm.get().and_then(|comm| IDS.get(comm.0)).map(|place| (place, place.swap(UNKNOWN, Relaxed)));
    let code = call.forward();
    match forgotten {
        None | Some((_, UNKNOWN)) => {}
        Some((_, id)) if code == SUCCESS => keeping_errno(|| drop(registry().families.remove(&id))),
        Some((place, id)) => place.store(id, Relaxed),
    }
    call.end();
    code
}
