/* Tracy's C interface, which is what tracy-client-sys exposes. */
#include <tracy/TracyC.h>
#include <unistd.h>

#include "loop.h"

void loop_prepare(void) {
    /* Without a receiver the queue only grows, and the loop would pay for the page faults. */
    while (!TracyCIsConnected) {
        usleep(1000);
    }
}

void loop_record(uint64_t rounds) {
    for (uint64_t round = 0; round < rounds; round++) {
        TracyCZoneN(outer, "outer", 1);
        TracyCZoneN(inner, "inner", 1);
        TracyCZoneEnd(inner);
        TracyCZoneEnd(outer);
    }
}
