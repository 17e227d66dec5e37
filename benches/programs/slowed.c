/* Works in three regions. Its argument is by how many percent `solve` works more. */
#include <kymo.h>
#include <stdint.h>
#include <stdlib.h>

enum { ROUNDS = 300, STEPS = 500000 };

static void work(const char *region, long steps) {
    kymo_name name = kymo_intern(region);
    uint64_t state = 1;
    kymo_begin(name);
    for (long step = 0; step < steps; step++) {
        state = state * 6364136223846793005u + 1;
        __asm__ volatile("" : "+r"(state));
    }
    kymo_end(name);
}

int main(int argc, char **argv) {
    long percent = argc > 1 ? atol(argv[1]) : 0;
    for (int round = 0; round < ROUNDS; round++) {
        work("assemble", STEPS);
        work("solve", STEPS * (100 + percent) / 100);
        work("output", STEPS / 2);
    }
}
