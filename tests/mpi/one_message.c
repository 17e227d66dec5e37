// The least that an MPI program does. It is also built as a plug-in, with `main` under another name.
#include "common.h"

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    if (rank == 0) {
        send_bytes(10, 1, 3);
    } else {
        receive_from(0, 3);
    }
    MPI_Barrier(WORLD);
    return MPI_Finalize();
}
