/* Runs empty parallel regions on a team of two. Prints one JSON line. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

/* The first regions start the team. */
enum { WARM_UP_REGIONS = 1000, THREADS = 2 };

static void fork_and_join(long regions) {
    for (long region = 0; region < regions; region++) {
#pragma omp parallel num_threads(THREADS)
        __asm__ volatile(""); /* Without it the compiler removes the region. */
    }
}

int main(int argc, char **argv) {
    long regions = argc == 2 ? atol(argv[1]) : 0;
    if (regions < 1) {
        fprintf(stderr, "usage: %s REGIONS\n", argv[0]);
        return 2;
    }

    fork_and_join(WARM_UP_REGIONS);
    double start = omp_get_wtime();
    fork_and_join(regions);
    double seconds = omp_get_wtime() - start;

    printf("{\"region_ns\": %f, \"regions\": %ld, \"threads\": %d}\n", seconds * 1e9 / regions,
           regions + WARM_UP_REGIONS, THREADS);
    return 0;
}
