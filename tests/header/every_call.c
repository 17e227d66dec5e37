// Calls every function of kymo.h, as C and as C++. Its variables have no other use, so that a disabled call that
// ignored them would draw a warning.

#include <kymo.h>
// A second time, for the include guard.
#include <kymo.h>

#include <inttypes.h>
#include <stdio.h>

int main(void) {
    kymo_name solve = kymo_intern("solve");
    uint64_t start_ns = kymo_now();
    double residual = 0.5;

    kymo_begin(solve);
    kymo_instant(solve);
    kymo_counter(solve, residual);
    kymo_end(solve);
    kymo_complete(solve, start_ns, kymo_now() - start_ns);
    kymo_pause();
    kymo_resume();
    kymo_flush();

    printf("%" PRIu32 " %" PRIu32 " %" PRIu64 " %d\n",
           kymo_intern("a"), kymo_intern_n("ab", 1), kymo_now(), kymo_flush());
    return 0;
}
