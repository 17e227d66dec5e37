/* On four ranks, makes the kinds of call that Extrae's traces in the shared data have, with their block of 800 bytes. */
#include <mpi.h>

enum { RANKS = 4, BLOCK = 100 };
static double out[RANKS * BLOCK], in[RANKS * BLOCK];

int main(int count, char **words) {
    MPI_Comm world = MPI_COMM_WORLD, half;
    MPI_Request requests[2];
    MPI_Status statuses[2];
    int rank, size;
    MPI_Init(&count, &words);
    MPI_Comm_rank(world, &rank);
    MPI_Comm_size(world, &size);
    MPI_Comm_split(world, rank / 2, rank, &half);
    int next = (rank + 1) % size, previous = (rank + size - 1) % size;

    MPI_Barrier(world);
    MPI_Bcast(out, BLOCK, MPI_DOUBLE, 1, world);
    MPI_Reduce(out, in, BLOCK, MPI_DOUBLE, MPI_SUM, 0, world);
    MPI_Reduce(out, in, BLOCK, MPI_DOUBLE, MPI_SUM, 1, half);
    MPI_Allreduce(out, in, BLOCK, MPI_DOUBLE, MPI_SUM, half);
    MPI_Gather(out, BLOCK, MPI_DOUBLE, in, BLOCK, MPI_DOUBLE, 0, world);
    MPI_Scatter(out, BLOCK, MPI_DOUBLE, in, BLOCK, MPI_DOUBLE, 0, world);
    MPI_Allgather(out, BLOCK, MPI_DOUBLE, in, BLOCK, MPI_DOUBLE, world);
    MPI_Alltoall(out, BLOCK, MPI_DOUBLE, in, BLOCK, MPI_DOUBLE, world);
    MPI_Scan(out, in, BLOCK, MPI_DOUBLE, MPI_SUM, world);
    MPI_Iallreduce(out, in, BLOCK, MPI_DOUBLE, MPI_SUM, world, requests);
    MPI_Wait(requests, statuses);

    MPI_Sendrecv(out, 1, MPI_DOUBLE, next, 1, in, 1, MPI_DOUBLE, previous, 1, world, statuses);
    if (rank % 2 == 0) {
        MPI_Send(out, 1, MPI_DOUBLE, next, 2, world);
        MPI_Ssend(out, 1, MPI_DOUBLE, next, 3, world);
    } else {
        MPI_Recv(in, 1, MPI_DOUBLE, previous, 2, world, statuses);
        MPI_Recv(in, 1, MPI_DOUBLE, previous, 3, world, statuses);
    }
    for (int together = 0; together < 2; together++) {
        MPI_Irecv(in, 1, MPI_DOUBLE, previous, 4, world, requests);
        MPI_Isend(out, 1, MPI_DOUBLE, next, 4, world, requests + 1);
        if (together) MPI_Waitall(2, requests, statuses);
        else for (int each = 0; each < 2; each++) MPI_Wait(requests + each, statuses);
    }
    MPI_Comm_free(&half);
    return MPI_Finalize();
}
