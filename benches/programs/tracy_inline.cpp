// Tracy at its fastest: the C++ macros inline the whole recording into the program.
#include <tracy/Tracy.hpp>
#include <unistd.h>

#include "loop.h"

void loop_prepare() {
    // Without a receiver the queue only grows, and the loop would pay for the page faults.
    while (!TracyIsConnected) {
        usleep(1000);
    }
}

void loop_record(uint64_t rounds) {
    for (uint64_t round = 0; round < rounds; round++) {
        ZoneNamedN(outer, "outer", true);
        ZoneNamedN(inner, "inner", true);
    }
}
