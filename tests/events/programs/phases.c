// Records each phase with its number as id, value and argument: as it is, and then with a time and a track of its own.
#include "common.h"

static const uint32_t PHASES[] = {
    KYMO_PHASE_BEGIN,          KYMO_PHASE_END,             KYMO_PHASE_COMPLETE,         KYMO_PHASE_INSTANT,
    KYMO_PHASE_ASYNC_BEGIN,    KYMO_PHASE_ASYNC_INSTANT,   KYMO_PHASE_ASYNC_END,        KYMO_PHASE_COUNTER,
    KYMO_PHASE_FLOW_BEGIN,     KYMO_PHASE_FLOW_STEP,       KYMO_PHASE_FLOW_END,         KYMO_PHASE_METADATA,
    KYMO_PHASE_OBJECT_CREATED, KYMO_PHASE_OBJECT_SNAPSHOT, KYMO_PHASE_OBJECT_DESTROYED, KYMO_PHASE_MARK};

static void record_each(const char *name, uint64_t flags) {
  for (int number = 0; number < 16; number++) {
    kymo_arg arg = kymo_integer(NAME("number"), number);
    OK(kymo_record(EVENT(.name = NAME(name), .phase = PHASES[number], .scope = KYMO_SCOPE_GLOBAL, .flags = flags,
                         .id = number, .time_ns = 1000 * number, .value = number + 0.5, .process = 5000000,
                         .thread = -7, .args = &arg, .arg_count = 1)));
  }
}

int main(void) {
  record_each("here", KYMO_HAS_ID);
  record_each("there", KYMO_HAS_ID | KYMO_HAS_TIME | KYMO_HAS_PROCESS | KYMO_HAS_THREAD);
}
