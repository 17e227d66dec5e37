/* The loop of kymo.c, BY_STRING or WITH_ARGUMENTS. */
#include <kymo.h>

#include "loop.h"

static kymo_name outer, inner, step, size;

void loop_prepare(void) {
    outer = kymo_intern("outer");
    inner = kymo_intern("inner");
    step = kymo_intern("step");
    size = kymo_intern("size");
}

void loop_record(uint64_t rounds) {
    for (uint64_t round = 0; round < rounds; round++) {
#if defined(BY_STRING)
        kymo_begin_text("outer");
        kymo_begin_text("inner");
        kymo_end_text("inner");
        kymo_end_text("outer");
#elif defined(WITH_ARGUMENTS)
        /* On the ends too: bare ones would halve the cost that is measured. */
#define ARGUMENTS (kymo_arg[]){kymo_integer(step, (int64_t)round), kymo_real(size, (double)round / 8)}, 2
        kymo_begin_with(outer, ARGUMENTS);
        kymo_begin_with(inner, ARGUMENTS);
        kymo_end_with(inner, ARGUMENTS);
        kymo_end_with(outer, ARGUMENTS);
#endif
    }
}
