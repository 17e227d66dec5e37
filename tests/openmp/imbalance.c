// In each round thread 1 works for 60 ms and thread 0 for 20 ms, and then thread 0 goes on alone for 20 ms.
#include <omp.h>
#include <unistd.h>
#ifdef HYBRID
#include <mpi.h>
#endif

enum { ROUNDS = 3, UNIT_US = 20000 };

int main(void) {
#ifdef HYBRID
  int provided;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
#endif
  for (int round = 0; round < ROUNDS; round++) {
#pragma omp parallel num_threads(2) // uneven
    usleep((1 + 2 * omp_get_thread_num()) * UNIT_US);
    usleep(UNIT_US);
#ifdef HYBRID
    MPI_Barrier(MPI_COMM_WORLD);
#endif
  }
#ifdef HYBRID
  MPI_Finalize();
#endif
}
