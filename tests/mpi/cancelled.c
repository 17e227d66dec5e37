// A cancelled receive is no message, unless the cancel came too late.
#include "common.h"

static int cancel(MPI_Request *request) {
    MPI_Status status;
    int cancelled;
    MPI_Cancel(request);
    MPI_Wait(request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    return cancelled;
}

int main(void) {
    start();
    if (rank == 0) {
        MPI_Barrier(WORLD);
        MPI_Ssend(out, 10, MPI_BYTE, 1, 1, WORLD);
        send_bytes(20, 1, 1);
    } else {
        MPI_Request request = post_receive(0, 0, 1);
        CHECK(cancel(&request));

        request = post_receive(0, 0, 1);
        MPI_Cancel(&request);
        MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);

        request = post_receive(0, 0, 1);
        MPI_Cancel(&request);
        MPI_Request_free(&request);

        request = post_receive(1, 0, 1);
        MPI_Barrier(WORLD);
        receive_from(0, 1);
        CHECK(!cancel(&request));
    }
    return MPI_Finalize();
}
