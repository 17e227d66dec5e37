// Three ranks in a row, in a ring with a direction, and in a star.
#include "common.h"

int main(void) {
    MPI_Comm row, ring, star;
    MPI_Request request;
    int at[2] = {0, 64};
    start();
    MPI_Cart_create(WORLD, 1, &ranks, (int[]){0}, 0, &row);
    MPI_Neighbor_allgather(out, 2, MPI_INT, in[0], 2, MPI_INT, row);
    MPI_Neighbor_alltoallv(out, (int[]){1, 10}, at, MPI_BYTE, in[0], (int[]){10, 1}, at, MPI_BYTE, row);

    int previous = (rank + 2) % 3, next = (rank + 1) % 3, weight = 1;
    MPI_Dist_graph_create_adjacent(WORLD, 1, &previous, &weight, 1, &next, &weight, MPI_INFO_NULL, 0, &ring);
    MPI_Ineighbor_allgatherv(out, 1 + rank, MPI_INT, in[0], (int[]){1 + previous}, at, MPI_INT, ring, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Aint start[1] = {0};
    MPI_Datatype type = MPI_DOUBLE;
    MPI_Neighbor_alltoallw(out, (int[]){3}, start, &type, in[0], (int[]){3}, start, &type, ring);

    MPI_Graph_create(WORLD, 3, (int[]){2, 3, 4}, (int[]){1, 2, 0, 0}, 0, &star);
    MPI_Neighbor_alltoall(out, 5, MPI_BYTE, in[0], 5, MPI_BYTE, star);
    return MPI_Finalize();
}
