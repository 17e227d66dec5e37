//! Who a rank's neighbours are in a communicator with a topology.

use std::ffi::c_int;

use super::handles::Comm;
use super::library::{Library, answer, queries};
use super::loader::Object;

queries! {
    pub Topologies:
    kind = c"PMPI_Topo_test"(Comm, *mut c_int);
    dimensions = c"PMPI_Cartdim_get"(Comm, *mut c_int);
    shift = c"PMPI_Cart_shift"(Comm, c_int, c_int, *mut c_int, *mut c_int);
    degree = c"PMPI_Graph_neighbors_count"(Comm, c_int, *mut c_int);
    degrees = c"PMPI_Dist_graph_neighbors_count"(Comm, *mut c_int, *mut c_int, *mut c_int);
}

impl Library {
    /// The places in a neighbourhood collective's lists that stand for a destination, and those for a source. At the
    /// edge of a grid some stand for `MPI_PROC_NULL`.
    pub fn neighbours(&self, comm: Comm) -> [impl Iterator<Item = c_int>; 2] {
        let Topologies { kind, dimensions, shift, degree, degrees } = self.topologies;
        let proc_null = self.abi.proc_null;
        // SAFETY: a neighbourhood collective has accepted the communicator, and it is asked only about its own kind
        // of topology, and a grid only about dimensions that it has.
        unsafe {
            let kind = answer(|answer| kind(comm, answer));
            let is_grid = kind == self.abi.cartesian;
            let [mut destinations, mut sources] = [0; 2];
            if is_grid {
                sources = 2 * answer(|count| dimensions(comm, count));
                destinations = sources;
            } else if kind == self.abi.graph {
                sources = answer(|count| degree(comm, self.rank(comm), count));
                destinations = sources;
            } else {
                degrees(comm, &mut sources, &mut destinations, &mut 0);
            }
            let exists = move |place: &c_int| {
                let [mut before, mut after] = [0; 2];
                shift(comm, place / 2, 1, &mut before, &mut after);
                (if place % 2 == 0 { before } else { after }) != proc_null
            };
            [destinations, sources].map(|count| (0..count).filter(move |place| !is_grid || exists(place)))
        }
    }
}
