//! What a Fortran routine's arguments mean beyond their types.

use std::ffi::{CStr, CString, c_int};
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use super::abi::{Sentinel, StatusRoom};
use super::library::Library;
use super::loader::{Address, Object, definition_in, global_variable};
use super::{keeping_errno, loaded};
use crate::table::Spelling;

/// Whether a definition is MPI's own or a tool's, and so has the standard's parameters: both know its profiling name.
/// Programs also have functions of their own that are called `mpi_init` or `mpi_start_`.
pub fn is_binding(definition: Address, symbol: &CStr) -> bool {
    let rest = &symbol.to_bytes()["mpi".len()..];
    let twins = ["pmpi", "PMPI", "pmpir"].map(|prefix| CString::new([prefix.as_bytes(), rest].concat()));
    twins.iter().flatten().any(|twin| loaded::mentions(definition.addr().get(), twin))
}

#[derive(PartialEq, Eq)]
enum Place {
    At(usize),
    HeldAt(usize),
}

type WaitAny = unsafe extern "C" fn(&c_int, &mut c_int, &mut c_int, &mut StatusRoom, &mut c_int);

pub struct Binding {
    pub spelling: Spelling,
    in_place: Vec<Place>,
    ignore: Vec<Place>,
    /// MPICH's own `mpi_f08` routine.
    wait_any: Option<WaitAny>,
}

/// Plug-ins have copies of the common blocks, and the loader may have bound the library to any of them.
fn find(sentinels: &[Sentinel], users: &[&loaded::Loaded]) -> Vec<Place> {
    let copies = |name: &CStr| {
        let local = users.iter().filter_map(|user| definition_in(user, name));
        Vec::from_iter(global_variable(name).into_iter().chain(local).map(|address| address.addr().get()))
    };
    let mut places = Vec::new();
    for &sentinel in sentinels {
        match sentinel {
            Sentinel::AddressOf(name) => places.extend(copies(name).into_iter().map(Place::At)),
            Sentinel::HeldBy(name) => places.extend(copies(name).into_iter().map(Place::HeldAt)),
            Sentinel::InCommon(name, offset) => {
                let spellings = [format!("{name}_"), format!("{name}__"), name.into(), name.to_uppercase()];
                let blocks = spellings.into_iter().flat_map(CString::new).flat_map(|name| copies(&name));
                places.extend(blocks.map(|block| Place::At(block + offset)));
            }
        }
    }
    places.dedup();
    places
}

fn is_among(places: &[Place], address: usize) -> bool {
    places.iter().any(|place| match *place {
        Place::At(sentinel) => sentinel == address,
        // SAFETY: it is a pointer in an object that the binding is bound to, and so stays loaded.
        Place::HeldAt(pointer) => address != 0 && address == unsafe { (pointer as *const usize).read_volatile() },
    })
}

impl Binding {
    pub fn of(definition: Address, spelling: Spelling, mpi: &Library) -> &'static Self {
        let address = definition.addr().get();
        let objects = if loaded::was_there_at_start(address) { Vec::new() } else { loaded::all() };
        let place = loaded::place_of(&objects, address);
        let users = Vec::from_iter(place.into_iter().flat_map(|place| loaded::dependants(&objects, place)));
        let library = Object::containing(definition).filter(|_| spelling == Spelling::F08);
        Box::leak(Box::new(Self {
            spelling,
            in_place: find(mpi.abi.fortran_in_place, &users),
            ignore: find(mpi.abi.fortran_ignore, &users),
            // SAFETY: the standard gives it this type.
            wait_any: library.and_then(|library| unsafe { library.function(c"pmpir_waitany_f08_") }),
        }))
    }

    pub fn is_in_place(&self, buffer: usize) -> bool {
        is_among(&self.in_place, buffer)
    }

    pub fn is_ignored(&self, status: usize) -> bool {
        is_among(&self.ignore, status)
    }

    /// What `MPI_Waitany` and its like call the first request. It should be 1, but MPICH 4.0's `mpi_f08` says 0.
    pub fn first_index(&self, mpi: &Library) -> c_int {
        static FOUND: AtomicI32 = AtomicI32::new(-1);
        let Some(wait_any) = self.wait_any else { return 1 };
        if FOUND.load(Relaxed) < 0 && mpi.is_running() {
            let mut index = 1;
            // SAFETY: MPICH's handles are the same in Fortran, and the request has finished.
            keeping_errno(|| unsafe {
                wait_any(&1, &mut (mpi.idle_request().0 as c_int), &mut index, &mut StatusRoom::default(), &mut 0);
            });
            FOUND.store(index, Relaxed);
        }
        (FOUND.load(Relaxed) != 0).into()
    }
}
