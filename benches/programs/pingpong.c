/* Bounces 8 bytes between two ranks. Rank 0 prints one JSON line. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* Open MPI sets up its fastest shared-memory path only after some messages. */
enum { WARM_UP_TRIPS = 1000 };

static void bounce(int rank, long trips) {
    uint64_t ball = 0;
    for (long trip = 0; trip < trips; trip++) {
        if (rank == 0) {
            MPI_Send(&ball, sizeof ball, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
            MPI_Recv(&ball, sizeof ball, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        } else {
            MPI_Recv(&ball, sizeof ball, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            MPI_Send(&ball, sizeof ball, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
        }
    }
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    long trips = argc == 2 ? atol(argv[1]) : 0;
    if (ranks != 2 || trips < 1) {
        fprintf(stderr, "usage: mpirun -np 2 %s ROUND_TRIPS\n", argv[0]);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }

    bounce(rank, WARM_UP_TRIPS);
    double start = MPI_Wtime();
    bounce(rank, trips);
    double seconds = MPI_Wtime() - start;

    if (rank == 0) {
        printf("{\"message_ns\": %f, \"messages\": %ld}\n", seconds * 1e9 / (2 * trips), 2 * (trips + WARM_UP_TRIPS));
    }
    MPI_Finalize();
    return 0;
}
