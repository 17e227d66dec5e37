//! The numbers of states, event types and MPI calls. All but those marked as kymo's are Extrae's.

pub mod state {
    pub const IDLE: u32 = 0;
    pub const RUNNING: u32 = 1;
    pub const NOT_CREATED: u32 = 2;
    pub const WAITING_A_MESSAGE: u32 = 3;
    pub const BLOCKING_SEND: u32 = 4;
    pub const SYNCHRONIZATION: u32 = 5;
    pub const PROBE: u32 = 6;
    pub const FORK_JOIN: u32 = 7;
    pub const WAIT: u32 = 8;
    pub const IMMEDIATE_SEND: u32 = 10;
    pub const IMMEDIATE_RECEIVE: u32 = 11;
    pub const INPUT_OUTPUT: u32 = 12;
    pub const GROUP_COMMUNICATION: u32 = 13;
    pub const TRACING_DISABLED: u32 = 14;
    pub const OTHERS: u32 = 15;
    pub const SEND_RECEIVE: u32 = 16;
    pub const MEMORY_TRANSFER: u32 = 17;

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
    /// Counters hold the count since the thread's reading before.
    pub const COUNTERS: [std::ops::Range<u32>; 2] = [42_000_000..43_000_000, 44_000_000..45_000_000];
    pub const INSTRUCTIONS: u32 = 42_000_050;
    pub const CYCLES: u32 = 42_000_059;
    pub const POINT_TO_POINT: u32 = 50_000_001;
    pub const COLLECTIVE: u32 = 50_000_002;
    pub const OTHER_MPI: u32 = 50_000_003;
    pub const ONE_SIDED: u32 = 50_000_004;
    pub const MPI_IO: u32 = 50_000_005;
    pub const MPI_IO_BYTES: u32 = 50_000_110;
    pub const BYTES_SENT: u32 = 50_100_001;
    pub const BYTES_RECEIVED: u32 = 50_100_002;
    pub const ROOT: u32 = 50_100_003;
    pub const COMMUNICATOR: u32 = 50_100_004;
    pub const OPENMP_PARALLEL: u32 = 60_000_001;
    pub const OPENMP_WORK_SHARING: u32 = 60_000_002;
    pub const OPENMP_BARRIER: u32 = 60_000_005;
    pub const OPENMP_LOCK: u32 = 60_000_006;
    pub const OPENMP_JOIN: u32 = 60_000_016;
    pub const OPENMP_FUNCTION: u32 = 60_000_018;
    pub const USER_REGION: u32 = 60_000_019;
    pub const OPENMP_TASK_WAIT: u32 = 60_000_022;
    pub const OPENMP_TASK: u32 = 60_000_023;
    pub const OPENMP_TASK_CREATION: u32 = 60_000_024;
    /// Added to the type of a function, it gives that of its source line.
    pub const LINE_OFFSET: u32 = 100;
    /// The function that made an MPI call, and the line in it.
    pub const CALLER: u32 = 70_000_001;
    pub const CALLER_LINE: u32 = 80_000_001;
    // From here on they are kymo's.
    pub const INSTANT: u32 = 90_000_001;
    pub const REPAIR: u32 = 90_000_002;
    pub const STRAY_END: u32 = 90_000_003;
    pub const GAP: u32 = 90_000_004;
    pub const ID: u32 = 90_000_005;
    /// How many calls the open one stands for.
    pub const REPEATED: u32 = 90_000_006;
    pub const ONE_SIDED_SENT: u32 = 90_000_007;
    pub const ONE_SIDED_RECEIVED: u32 = 90_000_008;
    pub const ONE_SIDED_TASK: u32 = 90_000_009;
    /// The name of an OpenMP construct that has no function of its own.
    pub const OPENMP_CONSTRUCT: u32 = 90_000_010;
    pub const BYTES_WRITTEN: u32 = 90_000_011;
    pub const BYTES_READ: u32 = 90_000_012;
    /// The thread has recorded nothing but I/O calls, as a library's helper does. It has no state.
    pub const ONLY_IO: u32 = 90_000_013;
    /// The thread stands for a device's queue, and is idle between its commands.
    pub const QUEUE: u32 = 90_000_014;
    /// Plus the phase's letter, for the phases that are neither regions, instants nor counters.
    pub const FIRST_PHASE: u32 = 90_000_100;
    /// Plus the counter's name.
    pub const FIRST_COUNTER: u32 = 100_000_000;
    /// Plus a hash of the argument's key, so that it is the same in every trace.
    pub const FIRST_ARGUMENT: u32 = 200_000_000;
    /// Plus the lane.
    pub const FIRST_LANE: u32 = 1_000_000_000;
}

pub fn shmem_state(call: &str) -> u32 {
    let has = |words: &[&str]| words.iter().any(|word| call.contains(word));
    match () {
        () if has(&["barrier", "sync", "quiet", "fence", "lock", "wait", "test"]) => state::SYNCHRONIZATION,
        () if has(&["broadcast", "collect", "alltoall", "to_all"]) => state::GROUP_COMMUNICATION,
        () if has(&["init", "start_pes", "final", "exit", "alloc", "align", "free", "create", "destroy"]) => {
            state::OTHERS
        }
        () => state::MEMORY_TRANSFER,
    }
}

/// Plus its name: the value of an MPI call that Extrae has no number for.
pub const FIRST_UNLISTED_CALL: u32 = 1000;

/// Values of [`event::OTHER_MPI`].
pub const MPI_INIT: i64 = 31;
pub const MPI_FINALIZE: i64 = 32;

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
        (ONE_SIDED, MEMORY_TRANSFER, &[
            ("Put", 65), ("Get", 66), ("Get_accumulate", 172), ("Fetch_and_op", 184), ("Compare_and_swap", 185),
        ]),
        (ONE_SIDED, OTHERS, &[
            ("Win_create", 63), ("Win_free", 64), ("Win_fence", 68), ("Win_start", 69), ("Win_complete", 70),
            ("Win_post", 71), ("Win_wait", 72), ("Win_lock", 74), ("Win_unlock", 75), ("Win_flush", 186),
        ]),
        (MPI_IO, INPUT_OUTPUT, &[
            ("File_open", 141), ("File_close", 142), ("File_read", 143), ("File_read_all", 144), ("File_write", 145),
            ("File_write_all", 146), ("File_read_at", 147), ("File_read_at_all", 148), ("File_write_at", 149),
            ("File_write_at_all", 150),
        ]),
    ]
};

/// A large-count form is the same call.
fn short_name(name: &str) -> Option<&str> {
    name.strip_prefix("MPI_").map(|name| name.strip_suffix("_c").unwrap_or(name))
}

fn listed(short_name: &str) -> Option<(u32, u32, u32)> {
    MPI_CALLS.iter().find_map(|&(kind, state, calls)| {
        calls.iter().find(|(listed, _)| *listed == short_name).map(|&(_, value)| (kind, value, state))
    })
}

/// The event type, value and state of an MPI call, by its full name.
pub fn mpi_call(name: &str) -> Option<(u32, u32, u32)> {
    listed(short_name(name)?)
}

/// The event type and state of an MPI call that Extrae has no number for.
pub fn unlisted_call(name: &str) -> (u32, u32) {
    match short_name(name).unwrap_or(name) {
        "Accumulate" | "Raccumulate" | "Rput" | "Rget" | "Rget_accumulate" => {
            (event::ONE_SIDED, state::MEMORY_TRANSFER)
        }
        "Isendrecv" | "Isendrecv_replace" | "Pready" | "Pready_list" | "Pready_range" => {
            (event::POINT_TO_POINT, state::IMMEDIATE_SEND)
        }
        "Parrived" => (event::POINT_TO_POINT, state::PROBE),
        "Psend_init" | "Precv_init" => (event::POINT_TO_POINT, state::OTHERS),
        name if name.starts_with("Win_") => (event::ONE_SIDED, state::OTHERS),
        name if name.starts_with("File_") => (event::MPI_IO, state::INPUT_OUTPUT),
        // The making of a persistent collective.
        name => match name.strip_suffix("_init").and_then(listed) {
            Some((event::COLLECTIVE, _, state)) => (event::COLLECTIVE, state),
            _ => (event::OTHER_MPI, state::OTHERS),
        },
    }
}

/// The full name of the MPI call that has this event type and value.
pub fn mpi_name(kind: u32, value: i64) -> Option<String> {
    let mut calls = MPI_CALLS.iter().filter(|(own, ..)| *own == kind).flat_map(|(.., calls)| calls.iter());
    calls.find(|(_, own)| i64::from(*own) == value).map(|(name, _)| format!("MPI_{name}"))
}
