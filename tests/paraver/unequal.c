/* Rank 1 works three times as long as rank 0. Each prints how long its work really took, in nanoseconds. */
#include <kymo.h>
#include <mpi.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **arguments) {
    int rank, token = 0;
    unsigned long long worked = 0;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    /* A child records too, but is no rank. */
    if (fork() == 0) {
        kymo_begin(kymo_intern("child"));
        usleep(1000);
        kymo_end(kymo_intern("child"));
        _exit(0);
    }
    wait(NULL);
    for (int step = 0; step < 5; step++) {
        uint64_t start = kymo_now();
        usleep(rank == 0 ? 20000 : 60000);
        worked += kymo_now() - start;
        MPI_Sendrecv_replace(&token, 1, MPI_INT, 1 - rank, 0, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Allreduce(MPI_IN_PLACE, &token, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    printf("%d %llu\n", rank, worked);
    return 0;
}
