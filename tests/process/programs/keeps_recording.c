// Records a burst of events for each byte on stdin, so that a test can keep it busy while the trace is read.
#include "common.h"

int main(void) {
  long events = 1;
  count("step", 0, events);
  meet_test();
  for (; getchar() != EOF; events += 100) count("step", events, events + 100), usleep(1000);
  printf("%ld\n", events);
}
