// On three ranks: in each new communicator the first member sends to the last, and the size tells which it was.
#include "common.h"

static void use(MPI_Comm comm, int bytes) {
    int own, size;
    MPI_Request request = MPI_REQUEST_NULL;
    if (comm == MPI_COMM_NULL) {
        return;
    }
    MPI_Comm_rank(comm, &own);
    MPI_Comm_size(comm, &size);
    if (own == size - 1) {
        MPI_Irecv(in[0], 100, MPI_BYTE, 0, 0, comm, &request);
    }
    if (own == 0) {
        MPI_Send(out, bytes, MPI_BYTE, size - 1, 0, comm);
    }
    // The receive outlives its communicator, whose handle the next one may get.
    if (comm != MPI_COMM_SELF) {
        MPI_Comm_free(&comm);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// Only the communicator tells these messages apart, and they are received in the other order.
static void cross_twins(void) {
    MPI_Comm twins[2];
    MPI_Request request;
    MPI_Comm_dup(WORLD, &twins[0]);
    MPI_Comm_idup(WORLD, &twins[1], &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (rank == 0) {
        MPI_Isend(out, 8, MPI_BYTE, 1, 0, twins[0], &request);
        MPI_Send(out, 9, MPI_BYTE, 1, 0, twins[1]);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    for (int twin = 1; rank == 1 && twin >= 0; twin--) {
        MPI_Recv(in[0], 100, MPI_BYTE, 0, 0, twins[twin], MPI_STATUS_IGNORE);
    }
}

int main(void) {
    MPI_Comm comm = MPI_COMM_NULL, grid;
    MPI_Group all, pair;
    start();
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, 2, (int[]){2, 1}, &pair);

    // From here on the ranks have made different numbers of communicators.
    if (rank > 0) {
        MPI_Comm_create_group(WORLD, pair, 3, &comm);
    }
    use(comm, 1);
    MPI_Comm_create(WORLD, pair, &comm);
    use(comm, 2);
    MPI_Comm_split(WORLD, rank % 2, -rank, &comm);
    use(comm, 3);
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &comm);
    use(comm, 4);
    MPI_Cart_create(WORLD, 2, (int[]){1, 2}, (int[]){0, 0}, 0, &grid);
    if (grid != MPI_COMM_NULL) {
        MPI_Cart_sub(grid, (int[]){0, 1}, &comm);
        use(comm, 5);
    }
    use(grid, 6);
    if (rank == 2) {
        use(MPI_COMM_SELF, 7);
    }
    cross_twins();
    return MPI_Finalize();
}
