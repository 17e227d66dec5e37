//! What kind of region a name is, in the terms that OTF2 and Cube share.

use kymo_format::category;
use kymo_format::site::openmp::{self, Construct};
use kymo_trace::Name;

/// A paradigm or a role: OTF2's number for it, and Cube's word.
#[derive(Clone, Copy)]
pub struct Term {
    pub number: u8,
    pub word: &'static str,
}

const fn term(number: u8, word: &'static str) -> Term {
    Term { number, word }
}

pub const OPENMP: Term = term(3, "openmp");
pub const MPI: Term = term(4, "mpi");
pub const MEASUREMENT: Term = term(6, "measurement");

pub const ARTIFICIAL: Term = term(31, "artificial");
const FUNCTION: Term = term(1, "function");
const WRAPPER: Term = term(2, "wrapper");
const BARRIER: Term = term(15, "barrier");
const ONE_TO_ALL: Term = term(23, "one2all");
const ALL_TO_ONE: Term = term(24, "all2one");
const ALL_TO_ALL: Term = term(25, "all2all");
const OTHER_COLLECTIVE: Term = term(26, "other collective");
const FILE_IO: Term = term(27, "file_io");

/// In the order of OTF2's numbers for the operations.
const COLLECTIVES: [(&str, Term); 17] = [
    ("Barrier", BARRIER),
    ("Bcast", ONE_TO_ALL),
    ("Gather", ALL_TO_ONE),
    ("Gatherv", ALL_TO_ONE),
    ("Scatter", ONE_TO_ALL),
    ("Scatterv", ONE_TO_ALL),
    ("Allgather", ALL_TO_ALL),
    ("Allgatherv", ALL_TO_ALL),
    ("Alltoall", ALL_TO_ALL),
    ("Alltoallv", ALL_TO_ALL),
    ("Alltoallw", ALL_TO_ALL),
    ("Allreduce", ALL_TO_ALL),
    ("Reduce", ALL_TO_ONE),
    ("Reduce_scatter", ALL_TO_ALL),
    ("Scan", OTHER_COLLECTIVE),
    ("Exscan", OTHER_COLLECTIVE),
    ("Reduce_scatter_block", ALL_TO_ALL),
];

/// A blocking collective of MPI.
#[derive(Clone, Copy)]
pub struct Operation(pub u8);

impl Operation {
    pub fn of(name: &Name) -> Option<Self> {
        let call = name.text.strip_prefix("MPI_").filter(|_| name.is_mpi())?;
        let call = call.strip_suffix("_c").unwrap_or(call);
        COLLECTIVES.iter().position(|(known, _)| *known == call).map(|number| Self(number as u8))
    }

    fn role(self) -> Term {
        COLLECTIVES[usize::from(self.0)].1
    }

    pub fn has_root(self) -> bool {
        [ONE_TO_ALL.number, ALL_TO_ONE.number].contains(&self.role().number)
    }
}

fn role_in_mpi(name: &Name) -> Term {
    let call = name.text.to_ascii_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| call.contains(word));
    match Operation::of(name) {
        Some(operation) => operation.role(),
        None if has(&["_file_"]) => FILE_IO,
        None if has(&["_win_", "put", "accumulate", "fetch_and", "and_swap"]) || call.ends_with("get") => {
            term(29, "rma")
        }
        None if has(&["send", "recv", "probe"]) => term(28, "point2point"),
        None => FUNCTION,
    }
}

fn role_in_openmp(construct: Construct) -> Term {
    use Construct::*;
    match construct {
        Parallel => term(5, "parallel"),
        Loop | TaskLoop => term(3, "loop"),
        Sections => term(6, "sections"),
        Single => term(9, "single"),
        Barrier => BARRIER,
        CriticalWait => term(12, "critical"),
        Critical => term(13, "critical sblock"),
        OrderedWait => term(18, "ordered"),
        Ordered => term(19, "ordered sblock"),
        Task => term(20, "task"),
        TaskCreate => term(21, "task create"),
        TaskWait | TaskGroup => term(22, "taskwait"),
        ForkJoin | Lock | Unlock => WRAPPER,
    }
}

/// The paradigm and the role.
pub fn classify(name: &Name) -> (Term, Term) {
    match name.category.as_str() {
        category::MPI => (MPI, role_in_mpi(name)),
        openmp::CATEGORY => (OPENMP, name.construct().map_or(WRAPPER, role_in_openmp)),
        category::FUNCTION => (term(2, "compiler"), FUNCTION),
        category::IO => (term(22, "io"), FILE_IO),
        category::SHMEM => (term(13, "shmem"), FUNCTION),
        category::OPENACC => (term(18, "openacc"), FUNCTION),
        category::OPENCL => (term(19, "opencl"), FUNCTION),
        _ => (term(1, "user"), FUNCTION),
    }
}
