// Rank 1 waits in MPI_Recv and rank 2 in MPI_Wait, until rank 0 reaches the end of its input.
#include "common.h"

int main(void) {
    start();
    if (rank == 0) {
        while (getchar() != EOF) {
        }
        send_bytes(10, 1, 41);
    } else if (rank == 1) {
        receive_from(0, 41);
        send_bytes(20, 2, 42);
    } else {
        MPI_Request request = post_receive(0, 1, 42);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    return MPI_Finalize();
}
