/* The twin whose memory is subtracted from a traced program's. */
#include "loop.h"

void loop_prepare(void) {}

void loop_record(uint64_t rounds) { (void)rounds; }
