/* Frames that are hard to unwind: large, of varying size, realigned, the C library's, and a signal's. */
#include <signal.h>
#include <stdlib.h>

#include "burn.h"

static inline __attribute__((always_inline)) void inlined(void) { BURN(0.15); }

APART void handler(int number) { (void)number, inlined(); }

APART int compare(const void *one, const void *other) { return raise(SIGUSR1) + (one == other); }

APART void realigned(int size) {
    _Alignas(128) volatile char aligned[128];
    char varying[size];
    aligned[0] = 0;
    qsort(varying, 2, 1, compare);
    (void)aligned[0];
}

APART void large(void) {
    volatile char room[300000];
    room[0] = 9;
    realigned(room[0]);
    STAY();
}

int main(void) {
    signal(SIGUSR1, handler);
    large();
    return 0;
}
