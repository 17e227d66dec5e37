// Every kind of send from rank 0 to rank 1, then exchanges. A message with tag t has t ints.
#include "common.h"
#include <errno.h>

static void send_all(void) {
    static char attached[4096];
    MPI_Request requests[4];
    MPI_Buffer_attach(attached, sizeof attached);
    MPI_Send(out, 1, MPI_INT, 1, 1, WORLD);
    MPI_Bsend(out, 2, MPI_INT, 1, 2, WORLD);
    MPI_Rsend(out, 3, MPI_INT, 1, 3, WORLD);
    MPI_Ssend(out, 4, MPI_INT, 1, 4, WORLD);
    MPI_Isend(out, 5, MPI_INT, 1, 5, WORLD, &requests[0]);
    MPI_Ibsend(out, 6, MPI_INT, 1, 6, WORLD, &requests[1]);
    MPI_Irsend(out, 7, MPI_INT, 1, 7, WORLD, &requests[2]);
    MPI_Issend(out, 8, MPI_INT, 1, 8, WORLD, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);

    // The second type may get the handle of the first.
    for (int tag = 9; tag <= 10; tag++) {
        MPI_Datatype every_other;
        MPI_Type_vector(tag, 1, 2, MPI_INT, &every_other);
        MPI_Type_commit(&every_other);
        MPI_Send(out, 1, every_other, 1, tag, WORLD);
        MPI_Type_free(&every_other);
    }
    MPI_Send(NULL, 0, MPI_INT, 1, 0, WORLD);
}

int main(void) {
    MPI_Request requests[11];
    start();
    for (int tag = 0; rank == 1 && tag < 11; tag++) {
        MPI_Irecv(in[tag], 100, MPI_INT, 0, tag, WORLD, &requests[tag]);
    }
    MPI_Barrier(WORLD);
    if (rank == 0) {
        send_all();
    } else {
        MPI_Waitall(11, requests, MPI_STATUSES_IGNORE);
    }

    int other = 1 - rank;
    MPI_Sendrecv(out, 20 + rank, MPI_INT, other, 20 + rank, in[0], 100, MPI_INT, other, 20 + other, WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Sendrecv_replace(in[0], 30, MPI_INT, other, 30, other, 30, WORLD, MPI_STATUS_IGNORE);

    // The first call of a function is when the probe looks it up. MPI itself has nothing to do in this one.
    errno = EDOM;
    MPI_Wait(&(MPI_Request){MPI_REQUEST_NULL}, MPI_STATUS_IGNORE);
    CHECK(errno == EDOM);
    return MPI_Finalize();
}
