// Traffic for the tests of clock alignment. The argument picks its kind.
#include <kymo.h>
#include <string.h>
#include <unistd.h>

#include "common.h"

enum { ROUNDS = 60, ROUND_US = 1000 };

static void exchange(int round) {
    for (int peer = 1; peer < ranks; peer++) {
        if (rank == 0) {
            send_bytes(8, peer, round);
            receive_from(peer, round);
        } else if (rank == peer) {
            receive_from(0, round);
            send_bytes(8, 0, round);
        }
    }
}

static void pass_on(int round) {
    if (rank > 0) receive_from(rank - 1, round);
    if (rank + 1 < ranks) send_bytes(8, rank + 1, round);
}

static void meet(int round) {
    int one = 1, sum;
    if (round % 2) {
        MPI_Barrier(WORLD);
    } else {
        MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, WORLD);
    }
}

// Rank 0 may leave each of these long before the others have entered it.
static void run_ahead(int round) {
    MPI_Request request;
    if (rank != 0) usleep(ROUND_US);
    MPI_Bcast(out, 1, MPI_INT, 0, WORLD);
    MPI_Reduce(out, in[0], 1, MPI_INT, MPI_SUM, 1, WORLD);
    MPI_Allreduce(out, in[0], 0, MPI_INT, MPI_SUM, WORLD);
    MPI_Scan(out, in[0], 1, MPI_INT, MPI_SUM, WORLD);
    if (round % 10 == 0) {
        MPI_Ibarrier(WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

// Rank 0 misses a barrier, so that its later ones can't be told by counting.
static void meet_unseen(int round) {
    if (rank == 0 && round == 5) kymo_pause();
    MPI_Barrier(WORLD);
    if (rank == 0 && round == 5) kymo_resume();
}

static void keep_quiet(int round) {
    (void)round;
}

int main(int count, char **arguments) {
    const struct {
        const char *name;
        void (*step)(int);
    } kinds[] = {{"exchange", exchange},   {"pass_on", pass_on},         {"meet", meet},
                 {"run_ahead", run_ahead}, {"meet_unseen", meet_unseen}, {"keep_quiet", keep_quiet}};
    size_t kind = 0;
    CHECK(count == 2);
    while (strcmp(kinds[kind].name, arguments[1]) != 0) CHECK(++kind < sizeof kinds / sizeof *kinds);

    start();
    kymo_begin(kymo_intern("outer"));
    uint64_t began = kymo_now();
    for (int round = 0; round < ROUNDS; round++) {
        kinds[kind].step(round);
        usleep(ROUND_US);
    }
    kymo_complete(kymo_intern("own times"), began, kymo_now() - began);
    kymo_end(kymo_intern("outer"));
    kymo_pause();
    usleep(ROUND_US);
    kymo_resume();
    MPI_Finalize();
}
