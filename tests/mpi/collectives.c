// Every collective on three ranks with root 1, first blocking and then not. A block has 2 ints, or rank + 1 of them.
#include "common.h"

#define BOTH(blocking, immediate, ...)                                                                                 \
    do {                                                                                                               \
        MPI_Request request;                                                                                           \
        blocking(__VA_ARGS__, WORLD);                                                                                  \
        immediate(__VA_ARGS__, WORLD, &request);                                                                       \
        MPI_Wait(&request, MPI_STATUS_IGNORE);                                                                         \
    } while (0)

int main(void) {
    MPI_Request request;
    start();
    int own = rank + 1, counts[] = {1, 2, 3}, own_counts[] = {own, own, own}, offsets[] = {0, 32, 64};
    MPI_Datatype types[] = {MPI_CHAR, MPI_SHORT, MPI_INT}, own_types[] = {types[rank], types[rank], types[rank]};

    MPI_Barrier(WORLD);
    MPI_Ibarrier(WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    BOTH(MPI_Bcast, MPI_Ibcast, in, 2, MPI_INT, 1);
    BOTH(MPI_Reduce, MPI_Ireduce, out, in, 2, MPI_INT, MPI_SUM, 1);
    BOTH(MPI_Allreduce, MPI_Iallreduce, out, in, 2, MPI_INT, MPI_SUM);
    BOTH(MPI_Scan, MPI_Iscan, out, in, 2, MPI_INT, MPI_SUM);
    BOTH(MPI_Exscan, MPI_Iexscan, out, in, 2, MPI_INT, MPI_SUM);
    BOTH(MPI_Reduce_scatter, MPI_Ireduce_scatter, out, in, counts, MPI_INT, MPI_SUM);
    BOTH(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, out, in, 2, MPI_INT, MPI_SUM);
    BOTH(MPI_Gather, MPI_Igather, out, 2, MPI_INT, in, 2, MPI_INT, 1);
    BOTH(MPI_Gatherv, MPI_Igatherv, out, own, MPI_INT, in, counts, offsets, MPI_INT, 1);
    BOTH(MPI_Scatter, MPI_Iscatter, out, 2, MPI_INT, in, 2, MPI_INT, 1);
    BOTH(MPI_Scatterv, MPI_Iscatterv, out, counts, offsets, MPI_INT, in, own, MPI_INT, 1);
    BOTH(MPI_Allgather, MPI_Iallgather, out, 2, MPI_INT, in, 2, MPI_INT);
    BOTH(MPI_Allgatherv, MPI_Iallgatherv, out, own, MPI_INT, in, counts, offsets, MPI_INT);
    BOTH(MPI_Alltoall, MPI_Ialltoall, out, 2, MPI_INT, in, 2, MPI_INT);
    BOTH(MPI_Alltoallv, MPI_Ialltoallv, out, counts, offsets, MPI_INT, in, own_counts, offsets, MPI_INT);
    BOTH(MPI_Alltoallw, MPI_Ialltoallw, out, counts, offsets, types, in, own_counts, offsets, own_types);
    return MPI_Finalize();
}
