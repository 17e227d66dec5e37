/* Each rank sends to the next in a reversed communicator, and rank 0 to all. As often as the argument says. */
#include <mpi.h>
#include <stdlib.h>

int main(int count, char **words) {
    char buffer[1000] = {0};
    int rank, size;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int round = atoi(words[1]); round > 0; round--) {
        MPI_Comm reversed;
        MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
        int own = size - 1 - rank;
        MPI_Sendrecv(buffer, 100, MPI_CHAR, (own + 1) % size, 0, buffer + 100, 100, MPI_CHAR, MPI_ANY_SOURCE, 0,
                     reversed, MPI_STATUS_IGNORE);
        MPI_Comm_free(&reversed);
    }
    for (int peer = 1; rank == 0 && peer < size; peer++) MPI_Send(buffer, peer, MPI_CHAR, peer, 1, MPI_COMM_WORLD);
    if (rank > 0) MPI_Recv(buffer, rank, MPI_CHAR, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(buffer, 1, MPI_CHAR, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    return MPI_Finalize();
}
