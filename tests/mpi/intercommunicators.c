// World rank 0 is on one side, and 2 and 1, in that order, are on the other.
#include "common.h"

// From world rank 0 to world rank 2, and from 1 back to 0.
static void use(MPI_Comm inter, int bytes) {
    if (rank < 2) {
        MPI_Send(out, bytes + rank, MPI_BYTE, 0, 0, inter);
    }
    if (rank != 1) {
        MPI_Recv(in[0], 100, MPI_BYTE, MPI_ANY_SOURCE, 0, inter, MPI_STATUS_IGNORE);
    }
}

int main(void) {
    MPI_Comm side, inter, copy, merged;
    start();
    MPI_Comm_split(WORLD, rank > 0, -rank, &side);
    MPI_Intercomm_create(side, 0, WORLD, rank == 0 ? 2 : 0, 0, &inter);
    use(inter, 10);
    MPI_Comm_dup(inter, &copy);
    use(copy, 20);

    int root = (int[]){0, MPI_PROC_NULL, MPI_ROOT}[rank];
    MPI_Bcast(in, 4, MPI_BYTE, root, inter);
    MPI_Gather(out, 4, MPI_BYTE, in, 4, MPI_BYTE, rank == 0 ? MPI_ROOT : 0, inter);
    MPI_Allgather(out, 4, MPI_BYTE, in, 4, MPI_BYTE, inter);

    MPI_Intercomm_merge(inter, rank == 0, &merged);
    if (rank == 0) {
        MPI_Send(out, 30, MPI_BYTE, 1, 0, merged);
    } else if (rank == 1) {
        MPI_Recv(in[0], 100, MPI_BYTE, 2, 0, merged, MPI_STATUS_IGNORE);
    }
    return MPI_Finalize();
}
