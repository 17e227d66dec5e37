// What the MPI test programs share. Each checks its own results, so a probe that disturbs them fails the run.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

// gcc takes MPICH's MPI_STATUSES_IGNORE, which is the address 1, for an array with no room.
#if !defined(__clang__) && !defined(__cplusplus)
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#endif

#define WORLD MPI_COMM_WORLD
#define CHECK(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))

static int rank, ranks;
// Sends take their data from `out`. Receives that overlap in time each take a row of `in`.
__attribute__((unused)) static char out[1024], in[256][1024];

static inline void fail(const char *condition, int line) {
    fprintf(stderr, "rank %d, line %d: not true: %s\n", rank, line, condition);
    exit(1);
}

static inline void start_with(int threading) {
    int provided;
    MPI_Init_thread(NULL, NULL, threading, &provided);
    CHECK(provided >= threading);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
}

static inline void start(void) {
    start_with(MPI_THREAD_SINGLE);
}

static inline void send_bytes(int bytes, int peer, int tag) {
    MPI_Send(out, bytes, MPI_BYTE, peer, tag, WORLD);
}

static inline void receive_from(int source, int tag) {
    MPI_Recv(in[0], sizeof in[0], MPI_BYTE, source, tag, WORLD, MPI_STATUS_IGNORE);
}

static inline MPI_Request post_receive(int row, int source, int tag) {
    MPI_Request request;
    MPI_Irecv(in[row], sizeof in[row], MPI_BYTE, source, tag, WORLD, &request);
    return request;
}
