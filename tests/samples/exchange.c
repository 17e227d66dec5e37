/* Two ranks exchange three messages: blocking, by wildcard, and in a communicator that reverses their order. */

#include <mpi.h>

int main(int count, char **arguments) {
  int rank, data[8] = {0}, sum[2];
  MPI_Init(&count, &arguments);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm reversed;
  MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
  if (rank == 0) {
    MPI_Request request;
    MPI_Send(data, 1, MPI_INT, 1, 11, MPI_COMM_WORLD);
    MPI_Irecv(data, 8, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Send(data, 3, MPI_INT, 0, 13, reversed);
  } else {
    MPI_Recv(data, 8, MPI_INT, 0, 11, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(data, 2, MPI_INT, 0, 12, MPI_COMM_WORLD);
    MPI_Recv(data, 8, MPI_INT, 1, 13, reversed, MPI_STATUS_IGNORE);
  }
  MPI_Allreduce(data, sum, 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  return MPI_Finalize();
}
