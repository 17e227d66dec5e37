// Calls exit while other threads record at full speed, and prints how far each had come.
#include "common.h"
#include <sched.h>
#include <stdatomic.h>

static atomic_long done[2];

static void *record(void *argument) {
  long thread = (long)argument;
  kymo_name name = kymo_intern(thread ? "1" : "0");
  for (long event = 0; event < 4 * RINGFUL; event++) {
    kymo_counter(name, event);
    done[thread] = event + 1;
  }
  return pause(), NULL;
}

int main(void) {
  start_thread(record, (void *)0);
  start_thread(record, (void *)1);
  while (done[0] < 1000 || done[1] < 1000) sched_yield();
  printf("%ld %ld\n", (long)done[0], (long)done[1]);
}
