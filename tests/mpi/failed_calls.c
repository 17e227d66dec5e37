// Calls that return an error, or that an error handler leaves by longjmp.
#include "common.h"
#include <setjmp.h>

static jmp_buf escape;

static void call_mpi_and_escape(MPI_Comm *comm, int *code, ...) {
    (void)comm, (void)code;
    MPI_Barrier(MPI_COMM_SELF);
    longjmp(escape, 1);
}

static void receive_too_little(void) {
    MPI_Request requests[2];
    CHECK(MPI_Recv(in[0], 4, MPI_BYTE, 0, 1, WORLD, MPI_STATUS_IGNORE) != MPI_SUCCESS);
    requests[0] = post_receive(1, 0, 1);
    MPI_Irecv(in[0], 4, MPI_BYTE, 0, 1, WORLD, &requests[1]);
    // The last message shows that the others have arrived.
    receive_from(0, 1);
    CHECK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE) != MPI_SUCCESS);
}

int main(void) {
    MPI_Errhandler handler;
    start();
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    CHECK(MPI_Send(out, 1, MPI_BYTE, ranks, 1, WORLD) != MPI_SUCCESS);
    CHECK(MPI_Send(out, 1, MPI_DATATYPE_NULL, 0, 1, WORLD) != MPI_SUCCESS);
    CHECK(MPI_Send(out, 1, MPI_BYTE, 0, 1, MPI_COMM_NULL) != MPI_SUCCESS);
    CHECK(MPI_Bcast(out, 1, MPI_BYTE, ranks, WORLD) != MPI_SUCCESS);
    CHECK(MPI_Wait(NULL, MPI_STATUS_IGNORE) != MPI_SUCCESS);
    CHECK(MPI_Comm_free(&(MPI_Comm){MPI_COMM_NULL}) != MPI_SUCCESS);

    for (int bytes = 10; rank == 0 && bytes <= 40; bytes += 10) {
        send_bytes(bytes, 1, 1);
    }
    if (rank == 1) {
        receive_too_little();
    }

    MPI_Comm_create_errhandler(call_mpi_and_escape, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    if (setjmp(escape) == 0) {
        MPI_Ssend(out, 1, MPI_BYTE, ranks, 1, WORLD);
        CHECK(!"returned");
    }
    MPI_Sendrecv_replace(out, 50, MPI_BYTE, 1 - rank, 2, 1 - rank, 2, WORLD, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
