// Rank 1 aborts the job once it has a message, while rank 0 waits for an answer.
#include "common.h"

int main(void) {
    start();
    if (rank == 0) {
        send_bytes(10, 1, 1);
        send_bytes(0, 1, 2);
        receive_from(1, 3);
    } else {
        receive_from(0, 1);
        // Shows that rank 0 has returned from its first send.
        MPI_Probe(0, 2, WORLD, MPI_STATUS_IGNORE);
        MPI_Abort(WORLD, 7);
    }
    return 1;
}
