// Takes steps inside two regions until kymo's clock reads its argument, and prints when each began and ended. With MPI,
// rank 0 sends rank 1 a message in each step.
#include <kymo.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

int main(int, char **arguments) {
  int rank = 0, goes_on = 1;
  kymo_name step = kymo_intern("step"), number = kymo_intern("number");
  kymo_begin_text("all");
#ifdef WITH_MPI
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#endif
  kymo_begin_text("loop");
  for (int count = 0; goes_on; count++) {
    unsigned long before = kymo_now();
    kymo_begin(step);
    kymo_counter(number, count);
    unsigned long after = kymo_now();
    goes_on = after < strtoul(arguments[1], NULL, 10);
#ifdef WITH_MPI
    if (rank == 0) MPI_Send(&goes_on, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    if (rank == 1) MPI_Recv(&goes_on, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
#endif
    usleep(goes_on * 5000);
    kymo_end(step);
    if (rank == 0) printf("%lu %lu\n", before, after);
  }
  kymo_end_text("loop");
#ifdef WITH_MPI
  MPI_Finalize();
#endif
  kymo_end_text("all");
}
