/* The events of a solver, without its work. A step has 20 regions, a halo exchange and a reduction: 48 events. */
#include <kymo.h>
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    kymo_name step = kymo_intern("step"), kernels[] = {kymo_intern("flux"), kymo_intern("limit"), kymo_intern("update")};
    double halo[2] = {0}, residual = 0;
    for (long left = atol(argv[1]); left > 0; left--) {
        kymo_begin(step);
        for (int block = 0; block < 19; block++) {
            kymo_begin(kernels[block % 3]);
            kymo_end(kernels[block % 3]);
        }
        MPI_Request request;
        MPI_Irecv(&halo[0], 1, MPI_DOUBLE, (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, &request);
        MPI_Send(&halo[1], 1, MPI_DOUBLE, (rank + 1) % ranks, 0, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Allreduce(MPI_IN_PLACE, &residual, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        kymo_end(step);
    }
    return MPI_Finalize();
}
