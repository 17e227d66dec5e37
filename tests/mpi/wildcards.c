// Ranks 1 and 2 send to rank 0, which names neither source nor tag and mostly ignores the status.
#include "common.h"

int main(void) {
    start();
    if (rank == 0) {
        MPI_Status status;
        int bytes;
        receive_from(MPI_ANY_SOURCE, MPI_ANY_TAG);
        MPI_Recv(in[0], sizeof in[0], MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
        MPI_Get_count(&status, MPI_BYTE, &bytes);
        CHECK(bytes == 100 * status.MPI_SOURCE + status.MPI_TAG);

        MPI_Request requests[4];
        for (int i = 0; i < 4; i++) {
            requests[i] = post_receive(i, MPI_ANY_SOURCE, MPI_ANY_TAG);
        }
        MPI_Wait(&requests[3], MPI_STATUS_IGNORE);
        MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    } else {
        for (int tag = 0; tag < 3; tag++) {
            send_bytes(100 * rank + tag, 0, tag);
        }
    }
    return MPI_Finalize();
}
