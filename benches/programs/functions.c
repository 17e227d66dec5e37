/* Calls the hooks that -finstrument-functions calls, without the functions' own cost. */
#include "loop.h"

void __cyg_profile_func_enter(void *function, void *caller);
void __cyg_profile_func_exit(void *function, void *caller);

void outer(void) {}

void inner(void) {}

void loop_prepare(void) {}

void loop_record(uint64_t rounds) {
    for (uint64_t round = 0; round < rounds; round++) {
        __cyg_profile_func_enter(outer, loop_record);
        __cyg_profile_func_enter(inner, outer);
        __cyg_profile_func_exit(inner, outer);
        __cyg_profile_func_exit(outer, loop_record);
    }
}
