//! The numbers of states, event types and MPI calls. All but those marked as kymo's are Extrae's.

pub mod state {
    pub const RUNNING: u32 = 1;
    pub const NOT_CREATED: u32 = 2;
    pub const WAITING_A_MESSAGE: u32 = 3;
    pub const BLOCKING_SEND: u32 = 4;
    pub const PROBE: u32 = 6;
    pub const WAIT: u32 = 8;
    pub const IMMEDIATE_SEND: u32 = 10;
    pub const IMMEDIATE_RECEIVE: u32 = 11;
    pub const INPUT_OUTPUT: u32 = 12;
    pub const GROUP_COMMUNICATION: u32 = 13;
    pub const TRACING_DISABLED: u32 = 14;
    pub const OTHERS: u32 = 15;
    pub const SEND_RECEIVE: u32 = 16;

    /// By number.
    pub const LABELS: [&str; 18] = [
        "Idle",
        "Running",
        "Not created",
        "Waiting a message",
        "Blocking Send",
        "Synchronization",
        "Test/Probe",
        "Scheduling and Fork/Join",
        "Wait/WaitAll",
        "Blocked",
        "Immediate Send",
        "Immediate Receive",
        "I/O",
        "Group Communication",
        "Tracing Disabled",
        "Others",
        "Send Receive",
        "Memory transfer",
    ];
}

pub mod event {
    pub const APPLICATION: u32 = 40_000_001;
    pub const FLUSH: u32 = 40_000_003;
    pub const TRACING: u32 = 40_000_012;
    pub const POINT_TO_POINT: u32 = 50_000_001;
    pub const COLLECTIVE: u32 = 50_000_002;
    pub const OTHER_MPI: u32 = 50_000_003;
    pub const BYTES_SENT: u32 = 50_100_001;
    pub const BYTES_RECEIVED: u32 = 50_100_002;
    pub const ROOT: u32 = 50_100_003;
    pub const COMMUNICATOR: u32 = 50_100_004;
    pub const USER_REGION: u32 = 60_000_019;
    // From here on they are kymo's.
    pub const INSTANT: u32 = 90_000_001;
    pub const REPAIR: u32 = 90_000_002;
    pub const STRAY_END: u32 = 90_000_003;
    pub const GAP: u32 = 90_000_004;
    pub const ID: u32 = 90_000_005;
    /// Plus the phase's letter, for the phases that are neither regions, instants nor counters.
    pub const FIRST_PHASE: u32 = 90_000_100;
    /// Plus the counter's name.
    pub const FIRST_COUNTER: u32 = 100_000_000;
    /// Plus a hash of the argument's key, so that it is the same in every trace.
    pub const FIRST_ARGUMENT: u32 = 200_000_000;
    /// Plus the lane.
    pub const FIRST_LANE: u32 = 1_000_000_000;
}

/// Plus its name: the value of an MPI call that Extrae has no number for.
pub const FIRST_UNLISTED_CALL: u32 = 1000;

/// An event type, a state, and the calls that have them, each with its value.
type Family = (u32, u32, &'static [(&'static str, u32)]);

#[rustfmt::skip]
const MPI_CALLS: &[Family] = {
    use event::*;
    use state::*;
    &[
        (POINT_TO_POINT, BLOCKING_SEND, &[("Send", 1), ("Bsend", 33), ("Ssend", 34), ("Rsend", 35)]),
        (POINT_TO_POINT, WAITING_A_MESSAGE, &[("Recv", 2), ("Mrecv", 192)]),
        (POINT_TO_POINT, IMMEDIATE_SEND, &[("Isend", 3), ("Ibsend", 36), ("Issend", 37), ("Irsend", 38)]),
        (POINT_TO_POINT, IMMEDIATE_RECEIVE, &[("Irecv", 4), ("Imrecv", 193)]),
        (POINT_TO_POINT, WAIT, &[("Wait", 5), ("Waitall", 6), ("Waitany", 59), ("Waitsome", 60)]),
        (POINT_TO_POINT, SEND_RECEIVE, &[("Sendrecv", 41), ("Sendrecv_replace", 42)]),
        (POINT_TO_POINT, PROBE, &[("Probe", 61), ("Iprobe", 62), ("Mprobe", 190), ("Improbe", 191)]),
        (POINT_TO_POINT, OTHERS, &[
            ("Cancel", 40), ("Bsend_init", 112), ("Recv_init", 116), ("Send_init", 117), ("Rsend_init", 121),
            ("Ssend_init", 122),
        ]),
        (COLLECTIVE, GROUP_COMMUNICATION, &[
            ("Bcast", 7), ("Barrier", 8), ("Reduce", 9), ("Allreduce", 10), ("Alltoall", 11), ("Alltoallv", 12),
            ("Gather", 13), ("Gatherv", 14), ("Scatter", 15), ("Scatterv", 16), ("Allgather", 17), ("Allgatherv", 18),
            ("Scan", 30), ("Reduce_scatter", 80), ("Reduce_scatter_block", 168), ("Alltoallw", 170), ("Exscan", 214),
            ("Ireduce", 154), ("Iallreduce", 155), ("Ibarrier", 156), ("Ibcast", 157), ("Ialltoall", 158),
            ("Ialltoallv", 159), ("Iallgather", 160), ("Iallgatherv", 161), ("Igather", 162), ("Igatherv", 163),
            ("Iscatter", 164), ("Iscatterv", 165), ("Ireduce_scatter", 166), ("Iscan", 167),
            ("Ireduce_scatter_block", 169), ("Ialltoallw", 171), ("Iexscan", 215), ("Neighbor_allgather", 174),
            ("Ineighbor_allgather", 175), ("Neighbor_allgatherv", 176), ("Ineighbor_allgatherv", 177),
            ("Neighbor_alltoall", 178), ("Ineighbor_alltoall", 179), ("Neighbor_alltoallv", 180),
            ("Ineighbor_alltoallv", 181), ("Neighbor_alltoallw", 182), ("Ineighbor_alltoallw", 183),
        ]),
        (OTHER_MPI, WAIT, &[("Test", 39), ("Testall", 125), ("Testany", 126), ("Testsome", 128)]),
        (OTHER_MPI, OTHERS, &[
            ("Init", 31), ("Init_thread", 31), ("Finalize", 32), ("Comm_rank", 19), ("Comm_size", 20),
            ("Comm_create", 21), ("Comm_dup", 22), ("Comm_split", 23), ("Comm_free", 25), ("Request_free", 115),
            ("Start", 123), ("Startall", 124), ("Request_get_status", 153), ("Cart_create", 43), ("Cart_sub", 49),
            ("Graph_create", 54), ("Intercomm_create", 96), ("Intercomm_merge", 97), ("Comm_spawn", 151),
            ("Dist_graph_create", 173), ("Comm_split_type", 194), ("Comm_dup_with_info", 211),
            ("Dist_graph_create_adjacent", 212), ("Comm_create_group", 213),
        ]),
    ]
};

/// The event type, value and state of an MPI call, by its full name.
pub fn mpi_call(name: &str) -> Option<(u32, u32, u32)> {
    let name = name.strip_prefix("MPI_")?;
    MPI_CALLS.iter().find_map(|&(kind, state, calls)| {
        calls.iter().find(|(listed, _)| *listed == name).map(|&(_, value)| (kind, value, state))
    })
}
