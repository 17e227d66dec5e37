/* Stands for the reader's own program. It works for 20 ms, or for as many as its argument says. */
#include <kymo.h>
#include <stdlib.h>
#include <time.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

int main(int count, char **arguments) {
#ifdef WITH_MPI
    MPI_Init(NULL, NULL);
#endif
    kymo_begin(kymo_intern("solve"));
    clock_t end = clock() + (count > 1 ? atoi(arguments[1]) : 20) * (CLOCKS_PER_SEC / 1000);
#pragma omp parallel num_threads(1)
    while (clock() < end) {
        for (volatile int turn = 0; turn < 100000; turn++) continue;
    }
    kymo_end(kymo_intern("solve"));
#ifdef WITH_MPI
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
#endif
    return 0;
}
