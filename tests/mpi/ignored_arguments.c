// Collectives on two ranks with root 1, in place where they can be, and with nonsense in every ignored argument.
#include "common.h"

#define NO_BLOCK 12345, MPI_DATATYPE_NULL
#define NO_BLOCKS nowhere, nowhere, MPI_DATATYPE_NULL

static void *volatile nowhere = (void *)8;

int main(void) {
    int counts[] = {1, 2}, pairs[] = {2, 2}, offsets[] = {0, 32};
    MPI_Datatype types[] = {MPI_INT, MPI_INT};
    start();
    if (rank == 1) {
        MPI_Reduce(MPI_IN_PLACE, in, 2, MPI_INT, MPI_SUM, 1, WORLD);
        MPI_Gather(MPI_IN_PLACE, NO_BLOCK, in, 2, MPI_INT, 1, WORLD);
        MPI_Gatherv(MPI_IN_PLACE, NO_BLOCK, in, counts, offsets, MPI_INT, 1, WORLD);
        MPI_Scatter(out, 2, MPI_INT, MPI_IN_PLACE, NO_BLOCK, 1, WORLD);
        MPI_Scatterv(out, counts, offsets, MPI_INT, MPI_IN_PLACE, NO_BLOCK, 1, WORLD);
    } else {
        MPI_Reduce(out, NULL, 2, MPI_INT, MPI_SUM, 1, WORLD);
        MPI_Gather(out, 2, MPI_INT, NULL, NO_BLOCK, 1, WORLD);
        MPI_Gatherv(out, 1, MPI_INT, NULL, NO_BLOCKS, 1, WORLD);
        MPI_Scatter(NULL, NO_BLOCK, in, 2, MPI_INT, 1, WORLD);
        MPI_Scatterv(NULL, NO_BLOCKS, in, 1, MPI_INT, 1, WORLD);
    }
    MPI_Allgather(MPI_IN_PLACE, NO_BLOCK, in, 2, MPI_INT, WORLD);
    MPI_Allgatherv(MPI_IN_PLACE, NO_BLOCK, in, counts, offsets, MPI_INT, WORLD);
    MPI_Alltoall(MPI_IN_PLACE, NO_BLOCK, in, 2, MPI_INT, WORLD);
    MPI_Alltoallv(MPI_IN_PLACE, NO_BLOCKS, in, pairs, offsets, MPI_INT, WORLD);
    MPI_Alltoallw(MPI_IN_PLACE, nowhere, nowhere, nowhere, in, pairs, offsets, types, WORLD);
    return MPI_Finalize();
}
