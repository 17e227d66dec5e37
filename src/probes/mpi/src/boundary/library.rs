//! The program's MPI library, and the probe's own questions to it. All are local: none sends a message.
//!
//! MPI aborts the job over an invalid handle, so ask only about those that a real call has just accepted.

use std::ffi::{CStr, CString, c_int, c_void};
use std::mem::transmute;

use kymo_format::members::Members;
use once_cell::race::OnceBox;

use super::abi::{ABIS, Abi, Predefined, StatusRoom};
use super::arguments::{Element, Handle, Status};
use super::loader::{Address, Object, global_definition};
use super::{keeping_errno, loaded};

pub const SUCCESS: c_int = 0;

macro_rules! queries {
    ($($field:ident = $symbol:literal($($type:ty),*);)*) => {
        struct Queries {
            $($field: unsafe extern "C" fn($($type),*) -> c_int,)*
        }

        impl Queries {
            fn find(object: &Object) -> Option<Self> {
                Some(Self {$(
                    // SAFETY: the standard gives it this type. A narrow handle is the low half of a `Handle`.
                    $field: unsafe {
                        transmute::<Address, unsafe extern "C" fn($($type),*) -> c_int>(object.symbol($symbol)?)
                    },
                )*})
            }
        }
    };
}

queries! {
    initialized = c"PMPI_Initialized"(*mut c_int);
    finalized = c"PMPI_Finalized"(*mut c_int);
    error_class = c"PMPI_Error_class"(c_int, *mut c_int);
    type_size = c"PMPI_Type_size_x"(Handle, *mut i64);
    request_status = c"PMPI_Request_get_status"(Handle, *mut c_int, *mut c_void);
    rank = c"PMPI_Comm_rank"(Handle, *mut c_int);
    size = c"PMPI_Comm_size"(Handle, *mut c_int);
    remote_size = c"PMPI_Comm_remote_size"(Handle, *mut c_int);
    is_inter = c"PMPI_Comm_test_inter"(Handle, *mut c_int);
    group = c"PMPI_Comm_group"(Handle, *mut Handle);
    remote_group = c"PMPI_Comm_remote_group"(Handle, *mut Handle);
    translate_ranks = c"PMPI_Group_translate_ranks"(Handle, c_int, *const c_int, Handle, *mut c_int);
    free_group = c"PMPI_Group_free"(*mut Handle);
}

pub struct Library {
    pub abi: Abi,
    pub comm_world: Handle,
    pub comm_self: Handle,
    pub comm_null: Handle,
    queries: Queries,
}

/// The result of a query that writes one value.
#[inline(always)]
fn answer<T: Default>(query: impl FnOnce(*mut T) -> c_int) -> T {
    let mut value = T::default();
    query(&mut value);
    value
}

impl Library {
    /// The library that a call to this definition ends up in, if it is the one that the probe has recognised: the first
    /// with a known ABI. Handles and ranks of a second would be mixed up with its own.
    pub fn behind(definition: Address, name: &CStr) -> Option<&'static Self> {
        static LIBRARY: OnceBox<Library> = OnceBox::new();
        let profiling_name = CString::new([b"P", name.to_bytes()].concat()).ok()?;
        // A tool need not be linked to MPI, but unlike a serial stub it has a way to pass the call on.
        let is_tool = || [&profiling_name, c"dlsym"].iter().any(|way| loaded::mentions(definition.addr().get(), way));
        let in_own_scope = Object::containing(definition)?.symbol(&profiling_name);
        let object =
            Object::containing(in_own_scope.or_else(|| global_definition(&profiling_name).filter(|_| is_tool()))?)?;
        let library = LIBRARY.get_or_try_init(|| Self::recognise(&object).map(Box::new).ok_or(())).ok()?;
        (object.symbol(c"PMPI_Initialized")?.addr().get() == library.queries.initialized as usize).then_some(library)
    }

    fn recognise(object: &Object) -> Option<Self> {
        // MPI 5's standard ABI is built from the same sources as the others, and so may have their markers.
        if object.path.to_string_lossy().contains("libmpi_abi") {
            return None;
        }
        let abi = *ABIS.iter().find(|abi| object.symbol(abi.marker).is_some())?;
        let handle = |predefined| match predefined {
            Predefined::Value(value) => Some(Handle(value)),
            Predefined::AddressOf(name) => object.variable(name).map(|address| Handle(address.as_ptr() as usize)),
        };
        Some(Self {
            abi,
            comm_world: handle(abi.comm_world)?,
            comm_self: handle(abi.comm_self)?,
            comm_null: handle(abi.comm_null)?,
            queries: Queries::find(object)?,
        })
    }

    /// Whether `MPI_COMM_WORLD` exists.
    pub fn is_running(&self) -> bool {
        // SAFETY: both may be called at any time.
        unsafe {
            answer(|flag| (self.queries.initialized)(flag)) != 0 && answer(|flag| (self.queries.finalized)(flag)) == 0
        }
    }

    #[cold]
    pub fn error_class(&self, code: c_int) -> c_int {
        // SAFETY: the code is one that MPI has returned.
        answer(|class| unsafe { (self.queries.error_class)(code, class) })
    }

    #[inline(always)]
    pub fn bytes(&self, count: impl Into<i64>, datatype: Handle) -> u64 {
        let count = count.into();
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
    pub fn status_of(&self, request: Handle) -> Option<Status> {
        let mut room = StatusRoom::default();
        // SAFETY: the request is one that MPI has made and not yet freed, and the room holds any status.
        keeping_errno(|| unsafe {
            let finished = answer(|flag| (self.queries.request_status)(request, flag, room.as_mut_ptr().cast()));
            (finished != 0).then(|| Status::read(room.as_ptr().cast(), 0, &self.abi))
        })
    }

    pub fn rank(&self, comm: Handle) -> c_int {
        // SAFETY: a real call has accepted or made the communicator.
        answer(|rank| unsafe { (self.queries.rank)(comm, rank) })
    }

    pub fn size(&self, comm: Handle) -> c_int {
        // SAFETY: as for `rank`.
        answer(|size| unsafe { (self.queries.size)(comm, size) })
    }

    /// `None` unless it is an inter-communicator.
    pub fn remote_size(&self, comm: Handle) -> Option<c_int> {
        // SAFETY: as for `rank`, and only an inter-communicator is asked for its other side.
        unsafe {
            let is_inter = answer(|flag| (self.queries.is_inter)(comm, flag)) != 0;
            is_inter.then(|| answer(|size| (self.queries.remote_size)(comm, size)))
        }
    }

    /// The communicator's own group, and the other side of an inter-communicator. MPI must be running.
    pub fn members(&self, comm: Handle) -> (Members, Option<Members>) {
        let Queries { group, remote_group, translate_ranks, free_group, .. } = self.queries;
        // SAFETY: as for `remote_size`. Both arrays have `size` elements, and each group that is made here is freed.
        let world_ranks = |side: unsafe extern "C" fn(Handle, *mut Handle) -> c_int, size: c_int| unsafe {
            let (mut own, mut world) = (Handle(0), Handle(0));
            side(comm, &mut own);
            group(self.comm_world, &mut world);
            let ranks = Vec::from_iter(0..size);
            let mut translated = vec![-1; ranks.len()];
            translate_ranks(own, size, ranks.as_ptr(), world, translated.as_mut_ptr());
            free_group(&mut own);
            free_group(&mut world);
            // A process of another job is `MPI_UNDEFINED`.
            translated.into_iter().map(|rank| rank.max(-1)).collect()
        };
        (world_ranks(group, self.size(comm)), self.remote_size(comm).map(|size| world_ranks(remote_group, size)))
    }
}
