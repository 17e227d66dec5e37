#include <kymo.h>

#include "loop.h"

static kymo_name outer_name, inner_name;

void loop_prepare(void) {
    outer_name = kymo_intern("outer");
    inner_name = kymo_intern("inner");
#ifdef PAUSED
    /* A recorder that has not started yet might be cheaper to skip than one that was paused. */
    loop_record(1);
    kymo_pause();
#endif
}

void loop_record(uint64_t rounds) {
    const kymo_name outer = outer_name, inner = inner_name;
    for (uint64_t round = 0; round < rounds; round++) {
        kymo_begin(outer);
        kymo_begin(inner);
        kymo_end(inner);
        kymo_end(outer);
    }
}
