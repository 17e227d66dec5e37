#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "lttng_provider.h"

#include "loop.h"

void loop_prepare(void) {}

void loop_record(uint64_t rounds) {
    for (uint64_t round = 0; round < rounds; round++) {
        lttng_ust_tracepoint(bench, outer_begin);
        lttng_ust_tracepoint(bench, inner_begin);
        lttng_ust_tracepoint(bench, inner_end);
        lttng_ust_tracepoint(bench, outer_end);
    }
}
