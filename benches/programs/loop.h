/* What a tracer supplies to driver.c, so that all of them are timed by the same code. */
#ifndef LOOP_H
#define LOOP_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A round is: begin "outer", begin "inner", end "inner", end "outer". */
enum { EVENTS_PER_ROUND = 4 };

/* Runs once, untimed, before any thread records. */
void loop_prepare(void);

void loop_record(uint64_t rounds);

#ifdef __cplusplus
}
#endif

#endif
