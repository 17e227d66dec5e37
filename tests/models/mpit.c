// Five messages wait for rank 1 before it receives them.
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
    int rank, level, value = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        for (int tag = 0; tag < 5; tag++) MPI_Send(&tag, 1, MPI_INT, 1, tag, MPI_COMM_WORLD);
        MPI_Recv(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else {
        MPI_Probe(0, 4, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        // Readings are further apart after one that took long, as it may on a busy machine.
        for (int look = 0; look < 20; look++) {
            usleep(25000);
            MPI_Query_thread(&level);
        }
        for (int tag = 0; tag < 5; tag++) MPI_Recv(&value, 1, MPI_INT, 0, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
        printf("%d %d\n", value, level == MPI_THREAD_MULTIPLE);
    }
    MPI_Finalize();
}
