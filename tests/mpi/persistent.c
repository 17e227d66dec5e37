// Persistent requests give one message for each start, and none for a wait while they are inactive.
#include "common.h"

enum { ROUNDS = 3, LARGE = 1 << 20 };

// Open MPI gives a buffered send a new handle if it is started again while its last message is still on the way.
static void restart_buffered_send(void) {
    static char large[LARGE], attached[(ROUNDS + 1) * LARGE];
    if (rank == 0) {
        MPI_Request request;
        MPI_Buffer_attach(attached, sizeof attached);
        MPI_Bsend_init(large, LARGE, MPI_BYTE, 1, 9, WORLD, &request);
        for (int round = 0; round < ROUNDS; round++) {
            MPI_Start(&request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        }
        MPI_Request_free(&request);
    }
    MPI_Barrier(WORLD);
    for (int round = 0; rank == 1 && round < ROUNDS; round++) {
        MPI_Recv(large, LARGE, MPI_BYTE, 0, 9, WORLD, MPI_STATUS_IGNORE);
    }
}

int main(void) {
    MPI_Request requests[2];
    start();
    if (rank == 0) {
        MPI_Datatype triple;
        MPI_Type_contiguous(3, MPI_INT, &triple);
        MPI_Type_commit(&triple);
        MPI_Send_init(out, 1, triple, 1, 5, WORLD, &requests[0]);
        MPI_Type_free(&triple);
        MPI_Ssend_init(out, 20, MPI_BYTE, 1, 5, WORLD, &requests[1]);
    } else {
        MPI_Recv_init(in[0], 100, MPI_BYTE, 0, 5, WORLD, &requests[0]);
        MPI_Recv_init(in[1], 100, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[1]);
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Startall(2, requests);
        MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Start(&requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);

    restart_buffered_send();
    return MPI_Finalize();
}
