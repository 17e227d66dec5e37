/* Writes events as EZTrace's own modules do, but without their wrapper call and recursion guards. */
#include <eztrace-lib/eztrace.h>

#include "loop.h"

static int outer, inner;

void loop_prepare(void) {
    outer = ezt_otf2_register_function("outer");
    inner = ezt_otf2_register_function("inner");
}

void loop_record(uint64_t rounds) {
    for (uint64_t round = 0; round < rounds; round++) {
        EZT_OTF2_EvtWriter_Enter(evt_writer, NULL, ezt_get_timestamp(), outer);
        EZT_OTF2_EvtWriter_Enter(evt_writer, NULL, ezt_get_timestamp(), inner);
        EZT_OTF2_EvtWriter_Leave(evt_writer, NULL, ezt_get_timestamp(), inner);
        EZT_OTF2_EvtWriter_Leave(evt_writer, NULL, ezt_get_timestamp(), outer);
    }
}
