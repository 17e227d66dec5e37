//! Links the processes of `kymo --mpi` through the user's own MPI library.

#[allow(unsafe_code)]
mod library;

use std::ffi::OsStr;
use std::path::Path;
use std::time::{Duration, Instant};

use kymo_measurement::Environment;
use kymo_measurement::job::rank_in;
use kymo_trace::crew::Link;
use rustix::io::ioctl_fionread;

use self::library::Mpi;

const OPEN_MPI: &[&str] = &["libmpi.so.40"];
/// The names that the MPICH family has agreed on, Debian's, and Cray's.
const MPICH: &[&str] = &["libmpi.so.12", "libmpich.so.12", "libmpi_cray.so.12"];
/// A loaded module usually puts this first on the library path.
const ANY: &[&str] = &["libmpi.so"];
/// MPI counts in `int`.
const LONGEST_PIECE: usize = 1 << 30;
const LONGEST_DRAIN: Duration = Duration::from_secs(2);

pub struct World {
    mpi: Mpi,
    rank: usize,
    size: usize,
}

/// The libraries that go with the launcher of this process, the likeliest first.
fn candidates(environment: &Environment) -> Vec<&'static OsStr> {
    let has = |name| environment.get(name).is_some();
    let names = match () {
        () if has("OMPI_COMM_WORLD_RANK") => [OPEN_MPI, ANY].concat(),
        // The first is Hydra's.
        () if has("MPI_LOCALNRANKS") || has("PALS_RANKID") => [MPICH, ANY].concat(),
        () => [ANY, OPEN_MPI, MPICH].concat(),
    };
    names.into_iter().map(OsStr::new).collect()
}

impl World {
    /// Starts MPI. Only this thread may use the world.
    pub fn join(library: Option<&Path>) -> Result<Self, String> {
        let environment = Environment::current();
        let names = library.map_or_else(|| candidates(&environment), |path| vec![path.as_os_str()]);
        let advice = "load your MPI's module, or name its library with --mpi=LIBRARY";
        let (mpi, name) = Mpi::load(&names).map_err(|cause| format!("{cause}; {advice}"))?;
        let (rank, size) = mpi.start();
        // With another MPI's launcher, every process would take itself for the only one.
        match rank_in(&environment) {
            Some((own, launched)) if own as usize != rank || ![0, size].contains(&(launched as usize)) => {
                Err(format!("{} does not go with this launcher; {advice}", name.display()))
            }
            _ => Ok(Self { mpi, rank, size }),
        }
    }

    pub fn leave(&self) {
        self.mpi.finish();
    }

    /// Ends every process of the job, with the status 1.
    pub fn abort(&self) {
        // Hydra drops what it has not yet read from the pipe, which is the message of the failure.
        let deadline = Instant::now() + LONGEST_DRAIN;
        while ioctl_fionread(std::io::stderr()).is_ok_and(|unread| unread > 0) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(1));
        }
        self.mpi.abort();
    }
}

/// Gets a length, and then so many bytes.
fn take(mut bytes: Vec<u8>, fill: impl Fn(&mut [u8])) -> Vec<u8> {
    let mut length = (bytes.len() as u64).to_le_bytes();
    fill(&mut length);
    bytes.resize(u64::from_le_bytes(length) as usize, 0);
    bytes.chunks_mut(LONGEST_PIECE).for_each(fill);
    bytes
}

impl Link for World {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.size
    }

    fn send(&self, to: usize, bytes: &[u8]) {
        self.mpi.send(&(bytes.len() as u64).to_le_bytes(), to);
        bytes.chunks(LONGEST_PIECE).for_each(|piece| self.mpi.send(piece, to));
    }

    fn receive(&self, from: usize) -> Vec<u8> {
        take(Vec::new(), |piece| self.mpi.receive(piece, from))
    }

    fn broadcast(&self, bytes: Vec<u8>) -> Vec<u8> {
        take(bytes, |piece| self.mpi.broadcast(piece))
    }
}
