/* Does a fixed amount of work, some frames deep, and prints how many times longer it took than without interruptions.
 *
 * The work is many equal rounds. Their median is the cost of one that nothing interrupted, so the rest is overhead:
 * the machine's own, and a sampler's. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { DEPTH = 12, STEPS = 20000 };

static double now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return 1e9 * (double)time.tv_sec + (double)time.tv_nsec;
}

static __attribute__((noinline)) uint64_t work(uint64_t state, int depth) {
    if (depth > 0) {
        state = work(state, depth - 1);
        __asm__ volatile("" : "+r"(state));
        return state;
    }
    for (int step = 0; step < STEPS; step++) {
        state = state * 6364136223846793005u + 1;
        __asm__ volatile("" : "+r"(state));
    }
    return state;
}

static int ascending(const void *one, const void *other) {
    return (*(const double *)one > *(const double *)other) - (*(const double *)one < *(const double *)other);
}

int main(int argc, char **argv) {
    size_t rounds = argc > 1 ? strtoul(argv[1], NULL, 10) : 1;
    double *lengths = calloc(rounds, sizeof *lengths), start = now_ns(), last = start;
    for (size_t round = 0; round < rounds; round++) {
        work(round, DEPTH);
        double now = now_ns();
        lengths[round] = now - last;
        last = now;
    }
    qsort(lengths, rounds, sizeof *lengths, ascending);
    printf("%f\n", (last - start) / (lengths[rounds / 2] * (double)rounds));
    return 0;
}
