// Each rank records its number around a barrier.
#include "common.h"
#include <mpi.h>

int main(void) {
  int rank;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  kymo_begin(kymo_intern("solve"));
  count("rank", rank, rank + 1);
  MPI_Barrier(MPI_COMM_WORLD);
  kymo_end(kymo_intern("solve"));
  MPI_Finalize();
}
