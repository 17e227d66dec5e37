//! The program's MPI library, and the probe's own questions to it. All are local: none sends a message.
//!
//! MPI aborts the job over an invalid handle, so ask only about those that a real call has just accepted.

use std::ffi::{CStr, c_char, c_int, c_void};

use kymo_format::members::Members;
use once_cell::race::OnceBox;

use super::abi::{ABIS, Abi, Predefined, StatusRoom};
use super::arguments::Status;
use super::handles::{Comm, Converters, Datatype, ErrorHandler, Group, Handle, Op, RequestHandle, Session};
use super::loader::{Address, Object, global_definition};
use super::tool::{Element, Tool};
use super::topology::Topologies;
use super::{keeping_errno, loaded};

pub const SUCCESS: c_int = 0;
const THREAD_MULTIPLE: c_int = 3;

/// Defines a set of MPI's functions, which a library has all or none of.
macro_rules! queries {
    ($visibility:vis $set:ident: $($field:ident = $symbol:literal($($type:ty),*);)*) => {
        $visibility struct $set {
            $($field: unsafe extern "C" fn($($type),*) -> c_int,)*
        }

        impl $set {
            $visibility fn find(object: &Object) -> Option<Self> {
                Some(Self {$(
                    // SAFETY: the standard gives it this type. A narrow handle is the low half of a `Handle`.
                    $field: unsafe { object.function($symbol)? },
                )*})
            }
        }
    };
}

pub(super) use queries;

queries! {
    Queries:
    version = c"PMPI_Get_library_version"(*mut u8, *mut c_int);
    initialized = c"PMPI_Initialized"(*mut c_int);
    finalized = c"PMPI_Finalized"(*mut c_int);
    error_class = c"PMPI_Error_class"(c_int, *mut c_int);
    thread_level = c"PMPI_Query_thread"(*mut c_int);
    error_handler = c"PMPI_Comm_get_errhandler"(Comm, *mut ErrorHandler);
    set_error_handler = c"PMPI_Comm_set_errhandler"(Comm, ErrorHandler);
    free_error_handler = c"PMPI_Errhandler_free"(*mut ErrorHandler);
    type_size = c"PMPI_Type_size_x"(Datatype, *mut i64);
    request_status = c"PMPI_Request_get_status"(RequestHandle, *mut c_int, *mut c_void);
    rank = c"PMPI_Comm_rank"(Comm, *mut c_int);
    size = c"PMPI_Comm_size"(Comm, *mut c_int);
    remote_size = c"PMPI_Comm_remote_size"(Comm, *mut c_int);
    is_inter = c"PMPI_Comm_test_inter"(Comm, *mut c_int);
    group = c"PMPI_Comm_group"(Comm, *mut Group);
    remote_group = c"PMPI_Comm_remote_group"(Comm, *mut Group);
    translate_ranks = c"PMPI_Group_translate_ranks"(Group, c_int, *const c_int, Group, *mut c_int);
    group_rank = c"PMPI_Group_rank"(Group, *mut c_int);
    group_size = c"PMPI_Group_size"(Group, *mut c_int);
    free_group = c"PMPI_Group_free"(*mut Group);
    receive = c"PMPI_Irecv"(*mut c_void, c_int, Datatype, c_int, c_int, Comm, *mut RequestHandle);
}

queries! {
    Sessions:
    group_of_set = c"PMPI_Group_from_session_pset"(Session, *const c_char, *mut Group);
}

/// MPICH's `MPI_MAX_LIBRARY_VERSION_STRING`, the largest.
const VERSION_BYTES: usize = 8192;

/// Where world ranks come from.
#[derive(Clone, Copy)]
pub enum World {
    Initialised,
    /// For a program that uses only MPI 4's sessions.
    Of(Session),
}

pub struct Library {
    pub abi: Abi,
    /// Its place in [`ABIS`].
    pub family: usize,
    pub comm_world: Comm,
    pub comm_self: Comm,
    pub comm_null: Comm,
    pub request_null: RequestHandle,
    pub no_op: Op,
    byte: Datatype,
    pub converters: Converters,
    pub topologies: Topologies,
    pub tool: Option<Tool>,
    pub elements: Vec<(Datatype, Element)>,
    queries: Queries,
    sessions: Option<Sessions>,
}

/// The result of a query that writes one value.
#[inline(always)]
pub(super) fn answer<T: Default>(query: impl FnOnce(*mut T) -> c_int) -> T {
    let mut value = T::default();
    query(&mut value);
    value
}

impl Library {
    /// The library that a call to this definition ends up in, if it is the one that the probe has recognised: the first
    /// with a known ABI. Handles and ranks of a second would be mixed up with its own.
    pub fn behind(definition: Address, profiling_name: &CStr) -> Option<&'static Self> {
        static LIBRARY: OnceBox<Library> = OnceBox::new();
        // A tool need not be linked to MPI, but unlike a serial stub it has a way to pass the call on.
        let is_tool = || [profiling_name, c"dlsym"].iter().any(|way| loaded::mentions(definition.addr().get(), way));
        let in_own_scope = Object::containing(definition)?.symbol(profiling_name);
        let object =
            Object::containing(in_own_scope.or_else(|| global_definition(profiling_name).filter(|_| is_tool()))?)?;
        let library = LIBRARY.get_or_try_init(|| Self::recognise(&object).map(Box::new).ok_or(())).ok()?;
        (object.symbol(c"PMPI_Initialized")?.addr().get() == library.queries.initialized as usize).then_some(library)
    }

    fn recognise(object: &Object) -> Option<Self> {
        // MPI 5's standard ABI is built from the same sources as the others, and so may have their markers.
        if object.path.to_string_lossy().contains("libmpi_abi") {
            return None;
        }
        let family = ABIS.iter().position(|abi| object.symbol(abi.marker).is_some())?;
        let abi = ABIS[family];
        let value = |predefined| match predefined {
            Predefined::Value(value) => Some(value),
            Predefined::AddressOf(name) => object.variable(name).map(|address| address.addr().get()),
        };
        Some(Self {
            abi,
            family,
            comm_world: Handle(value(abi.comm_world)?),
            comm_self: Handle(value(abi.comm_self)?),
            comm_null: Handle(value(abi.comm_null)?),
            request_null: Handle(value(abi.request_null)?),
            no_op: Handle(value(abi.no_op)?),
            byte: Handle(value(abi.byte)?),
            converters: Converters::find(object, abi.handle_bytes),
            topologies: Topologies::find(object)?,
            tool: Tool::find(object),
            elements: abi.elements.iter().filter_map(|&(own, element)| Some((Handle(value(own)?), element))).collect(),
            sessions: Sessions::find(object),
            queries: Queries::find(object)?,
        })
    }

    /// The first line of the library's description of itself.
    pub fn version(&self) -> String {
        let mut text = vec![0; VERSION_BYTES];
        // SAFETY: it may be called at any time, and the text has room.
        answer(|length| unsafe { (self.queries.version)(text.as_mut_ptr(), length) });
        let line = text.split(|byte| b"\0\n".contains(byte)).next().unwrap_or_default();
        Vec::from_iter(String::from_utf8_lossy(line).split_whitespace()).join(" ")
    }

    /// Whether `MPI_COMM_WORLD` exists.
    pub fn is_running(&self) -> bool {
        // SAFETY: both may be called at any time.
        unsafe {
            answer(|flag| (self.queries.initialized)(flag)) != 0 && answer(|flag| (self.queries.finalized)(flag)) == 0
        }
    }

    /// Whether several threads may be in MPI at once. It must be running.
    pub fn is_concurrent(&self) -> bool {
        self.thread_level() == THREAD_MULTIPLE
    }

    pub(super) fn thread_level(&self) -> c_int {
        // SAFETY: it only writes the level.
        answer(|level| unsafe { (self.queries.thread_level)(level) })
    }

    #[cold]
    pub fn error_class(&self, code: c_int) -> c_int {
        // SAFETY: the code is one that MPI has returned.
        answer(|class| unsafe { (self.queries.error_class)(code, class) })
    }

    #[inline(always)]
    pub fn bytes(&self, count: i64, datatype: Datatype) -> u64 {
        // With nothing to transfer, MPICH accepts any datatype.
        if count <= 0 {
            return 0;
        }
        let size = match self.abi.sized_datatype_prefix == Some(datatype.0 >> 24) {
            true => (datatype.0 >> 8 & 0xff) as i64,
            // SAFETY: a real call has accepted the datatype.
            false => answer(|size| unsafe { (self.queries.type_size)(datatype, size) }),
        };
        (count as u64).saturating_mul(size.max(0) as u64)
    }

    /// The status of a request that has finished. The request stays as it is.
    ///
    /// If no other thread can be in MPI, an error that the program has not asked about is kept from ending the job.
    pub fn status_of(&self, request: RequestHandle, is_alone: bool) -> Option<Status> {
        let Queries { request_status, error_handler, set_error_handler, free_error_handler, .. } = self.queries;
        let mut room = StatusRoom::default();
        // SAFETY: the request is one that MPI has made and not yet freed, and the room holds any status. A thread is
        // only known to be alone after `MPI_Init`, and the reference to the program's handler is freed.
        keeping_errno(|| unsafe {
            let replaced = self.abi.muffler.filter(|_| is_alone).map(|muffler| {
                let own = answer(|own| error_handler(self.comm_world, own));
                set_error_handler(self.comm_world, Handle(muffler));
                own
            });
            let finished = answer(|flag| request_status(request, flag, room.as_mut_ptr().cast()));
            if let Some(mut own) = replaced {
                set_error_handler(self.comm_world, own);
                free_error_handler(&mut own);
            }
            (finished != 0).then(|| Status::at(room.as_ptr().cast(), 0, &self.abi.status))
        })
    }

    /// A request that has finished with no message. MPI must be running.
    pub fn idle_request(&self) -> RequestHandle {
        // SAFETY: nothing is received from the null process.
        answer(|request| unsafe {
            (self.queries.receive)(std::ptr::null_mut(), 0, self.byte, self.abi.proc_null, 0, self.comm_self, request)
        })
    }

    pub fn rank(&self, comm: Comm) -> c_int {
        // SAFETY: a real call has accepted or made the communicator.
        answer(|rank| unsafe { (self.queries.rank)(comm, rank) })
    }

    pub fn size(&self, comm: Comm) -> c_int {
        // SAFETY: as for `rank`.
        answer(|size| unsafe { (self.queries.size)(comm, size) })
    }

    /// `None` unless it is an inter-communicator.
    pub fn remote_size(&self, comm: Comm) -> Option<c_int> {
        // SAFETY: as for `rank`, and only an inter-communicator is asked for its other side.
        unsafe {
            let is_inter = answer(|flag| (self.queries.is_inter)(comm, flag)) != 0;
            is_inter.then(|| answer(|size| (self.queries.remote_size)(comm, size)))
        }
    }

    /// Lends `work` the group of all ranks.
    fn with_world<T>(&self, world: World, work: impl FnOnce(Group) -> T) -> T {
        // SAFETY: MPI is running or the session is open, and the group that is made here is freed.
        unsafe {
            let mut group = answer(|group| match (world, &self.sessions) {
                (World::Of(session), Some(sessions)) => {
                    (sessions.group_of_set)(session, c"mpi://WORLD".as_ptr(), group)
                }
                _ => (self.queries.group)(self.comm_world, group),
            });
            let result = work(group);
            (self.queries.free_group)(&mut group);
            result
        }
    }

    /// This process's rank, and how many there are.
    pub fn place_in(&self, world: World) -> [c_int; 2] {
        let queries = [self.queries.group_rank, self.queries.group_size];
        // SAFETY: the group is alive.
        self.with_world(world, |group| queries.map(|query| answer(|number| unsafe { query(group, number) })))
    }

    /// The communicator's own group, and the other side of an inter-communicator.
    pub fn members(&self, comm: Comm, world: World) -> (Members, Option<Members>) {
        let Queries { group, remote_group, translate_ranks, free_group, .. } = self.queries;
        // SAFETY: as for `remote_size`. Both arrays have `size` elements, and the group that is made here is freed.
        let world_ranks = |side: unsafe extern "C" fn(Comm, *mut Group) -> c_int, size: c_int| unsafe {
            let mut own = answer(|own| side(comm, own));
            let ranks = Vec::from_iter(0..size);
            let mut translated = vec![-1; ranks.len()];
            self.with_world(world, |all| translate_ranks(own, size, ranks.as_ptr(), all, translated.as_mut_ptr()));
            free_group(&mut own);
            // A process of another job is `MPI_UNDEFINED`.
            translated.into_iter().map(|rank| rank.max(-1)).collect()
        };
        (world_ranks(group, self.size(comm)), self.remote_size(comm).map(|size| world_ranks(remote_group, size)))
    }
}
