//! An MPI library, loaded at run time. Its errors are fatal, as they are by default, so no result is looked at.

use std::error::Error;
use std::ffi::{OsStr, c_int, c_void};
use std::ptr::null_mut;
use std::thread::{self, ThreadId};

use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY};

/// A pointer in Open MPI and an `int` in MPICH. Either is passed in a whole register.
type Handle = usize;
/// Larger than any `MPI_Status`.
type Status = [u64; 8];

const MPICH_WORLD: Handle = 0x4400_0000;
const MPICH_BYTE: Handle = 0x4c00_010d;
const THREAD_FUNNELED: c_int = 1;
const TAG: c_int = 0;

pub struct Mpi {
    thread: ThreadId,
    world: Handle,
    byte: Handle,
    init: unsafe extern "C" fn(*mut c_void, *mut c_void, c_int, &mut c_int) -> c_int,
    rank: unsafe extern "C" fn(Handle, &mut c_int) -> c_int,
    size: unsafe extern "C" fn(Handle, &mut c_int) -> c_int,
    send: unsafe extern "C" fn(*const u8, c_int, Handle, c_int, c_int, Handle) -> c_int,
    receive: unsafe extern "C" fn(*mut u8, c_int, Handle, c_int, c_int, Handle, &mut Status) -> c_int,
    broadcast: unsafe extern "C" fn(*mut u8, c_int, Handle, c_int, Handle) -> c_int,
    finalize: unsafe extern "C" fn() -> c_int,
    abort: unsafe extern "C" fn(Handle, c_int) -> c_int,
}

fn count(bytes: &[u8]) -> c_int {
    bytes.len().try_into().expect("messages are sent in pieces")
}

impl Mpi {
    /// The first of `names` that the loader finds.
    pub fn load<'a>(names: &[&'a OsStr]) -> Result<(Self, &'a OsStr), String> {
        let mut causes = Vec::new();
        let open = |&name: &&'a OsStr| {
            // SAFETY: the user asked for this library to be run. Open MPI's own plug-ins need its symbols to be global.
            let library = unsafe { Library::open(Some(name), RTLD_LAZY | RTLD_GLOBAL) };
            let cause = |error: libloading::Error| error.source().unwrap_or(&error).to_string();
            library.map(|library| (library, name)).map_err(|error| causes.push(cause(error))).ok()
        };
        let found = names.iter().find_map(open);
        let (library, name) = found.ok_or_else(|| format!("can't load MPI: {}", causes.join("; ")))?;
        let mpi = Self::of(Box::leak(Box::new(library)));
        Ok((mpi.ok_or_else(|| format!("{} is neither Open MPI nor of the MPICH family", name.display()))?, name))
    }

    fn of(library: &'static Library) -> Option<Self> {
        // SAFETY: only the address is taken.
        let address = |name: &str| unsafe { library.get::<*mut c_void>(name).ok().map(|at| at.into_raw() as Handle) };
        let (world, byte) = match address("ompi_mpi_comm_world") {
            Some(world) => (world, address("ompi_mpi_byte")?),
            None => address("MPIR_Dup_fn").map(|_| (MPICH_WORLD, MPICH_BYTE))?,
        };
        // SAFETY: the types are the standard's, with the handles of the family just found. It is never unloaded.
        unsafe {
            Some(Self {
                thread: thread::current().id(),
                world,
                byte,
                init: *library.get("MPI_Init_thread").ok()?,
                rank: *library.get("MPI_Comm_rank").ok()?,
                size: *library.get("MPI_Comm_size").ok()?,
                send: *library.get("MPI_Send").ok()?,
                receive: *library.get("MPI_Recv").ok()?,
                broadcast: *library.get("MPI_Bcast").ok()?,
                finalize: *library.get("MPI_Finalize").ok()?,
                abort: *library.get("MPI_Abort").ok()?,
            })
        }
    }

    fn world(&self) -> Handle {
        assert_eq!(thread::current().id(), self.thread, "MPI is only for the thread that started it");
        self.world
    }

    /// Gives the rank and the size.
    pub fn start(&self) -> (usize, usize) {
        let (mut provided, mut rank, mut size) = (0, 0, 0);
        // SAFETY: the standard allows null for the arguments, and the rest are plain results.
        unsafe {
            (self.init)(null_mut(), null_mut(), THREAD_FUNNELED, &mut provided);
            (self.rank)(self.world(), &mut rank);
            (self.size)(self.world(), &mut size);
        }
        (rank as usize, size as usize)
    }

    pub fn send(&self, bytes: &[u8], to: usize) {
        // SAFETY: it reads only `bytes`, and only until it returns.
        unsafe { (self.send)(bytes.as_ptr(), count(bytes), self.byte, to as c_int, TAG, self.world()) };
    }

    pub fn receive(&self, bytes: &mut [u8], from: usize) {
        let (length, status) = (count(bytes), &mut Status::default());
        // SAFETY: it writes only `bytes` and `status`, and only until it returns.
        unsafe { (self.receive)(bytes.as_mut_ptr(), length, self.byte, from as c_int, TAG, self.world(), status) };
    }

    /// From the rank 0.
    pub fn broadcast(&self, bytes: &mut [u8]) {
        // SAFETY: it touches only `bytes`, and only until it returns.
        unsafe { (self.broadcast)(bytes.as_mut_ptr(), count(bytes), self.byte, 0, self.world()) };
    }

    pub fn finish(&self) {
        // SAFETY: every call so far was blocking, so none is pending.
        unsafe { (self.finalize)() };
    }

    pub fn abort(&self) {
        // SAFETY: it takes no memory of ours.
        unsafe { (self.abort)(self.world(), 1) };
    }
}
