// The loop of kymo.c in C++: INTERNED, BY_STRING or WITH_ARGUMENTS.
#include <kymo.hpp>

#include "loop.h"

void loop_prepare() {}

void loop_record(uint64_t rounds) {
    for (uint64_t round = 0; round < rounds; round++) {
#if defined(INTERNED)
        KYMO_SCOPE("outer");
        KYMO_SCOPE("inner");
#elif defined(BY_STRING)
        // A scope looks its name up once, for two events.
        kymo::Scope outer("outer");
        kymo::Scope inner("inner");
#elif defined(WITH_ARGUMENTS)
        // A scope's end has no arguments, so only instants give four events that have.
#define ARGUMENTS {KYMO_ARG("step", round), KYMO_ARG("size", static_cast<double>(round) / 8)}
        kymo::instant(KYMO_NAME("outer"), ARGUMENTS);
        kymo::instant(KYMO_NAME("inner"), ARGUMENTS);
        kymo::instant(KYMO_NAME("inner"), ARGUMENTS);
        kymo::instant(KYMO_NAME("outer"), ARGUMENTS);
#endif
    }
}
