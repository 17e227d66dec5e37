// The ranks pause at different times. All messages have one envelope, so a missed one would shift the rest.
#include "common.h"
#include <kymo.h>

int main(void) {
    MPI_Comm comm;
    MPI_Request request;
    start();
    kymo_pause();
    MPI_Comm_dup(WORLD, &comm);
    if (rank == 0) {
        MPI_Send(out, 10, MPI_BYTE, 1, 0, comm);
        kymo_resume();
        for (int bytes = 20; bytes <= 50; bytes += 10) {
            MPI_Send(out, bytes, MPI_BYTE, 1, 0, comm);
        }
    } else {
        kymo_resume();
        MPI_Recv(in[0], 100, MPI_BYTE, 0, 0, comm, MPI_STATUS_IGNORE);
        kymo_pause();
        MPI_Recv(in[0], 100, MPI_BYTE, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
        MPI_Irecv(in[1], 100, MPI_BYTE, 0, 0, comm, &request);
        MPI_Recv(in[0], 100, MPI_BYTE, 0, 0, comm, MPI_STATUS_IGNORE);
        kymo_resume();
        MPI_Recv(in[0], 100, MPI_BYTE, 0, 0, comm, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    return MPI_Finalize();
}
