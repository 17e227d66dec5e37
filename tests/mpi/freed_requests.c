// Requests that are freed instead of waited for still send and take their messages.
#include "common.h"

int main(void) {
    MPI_Request request;
    start();
    if (rank == 0) {
        MPI_Isend(out, 10, MPI_BYTE, 1, 1, WORLD, &request);
        MPI_Request_free(&request);
        MPI_Barrier(WORLD);
        send_bytes(20, 1, 1);
        send_bytes(30, 1, 1);
        send_bytes(40, 1, 1);
        send_bytes(50, 1, 1);
    } else {
        request = post_receive(1, MPI_ANY_SOURCE, MPI_ANY_TAG);
        for (int finished = 0; !finished;) {
            MPI_Request_get_status(request, &finished, MPI_STATUS_IGNORE);
        }
        MPI_Request_free(&request);

        request = post_receive(2, 0, 1);
        MPI_Request_free(&request);
        MPI_Barrier(WORLD);
        receive_from(0, 1);

        // This one has failed by the time that it is freed, which the program never asks about.
        MPI_Errhandler handler;
        MPI_Irecv(in[3], 0, MPI_BYTE, 0, 1, WORLD, &request);
        receive_from(0, 1);
        MPI_Request_free(&request);
        MPI_Comm_get_errhandler(WORLD, &handler);
        CHECK(handler == MPI_ERRORS_ARE_FATAL);
    }
    return MPI_Finalize();
}
