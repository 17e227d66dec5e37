// The recorder starts, flushes and ends on a thread with the smallest stack that there is.
#include "common.h"
#include <limits.h>

static void *work(void *) {
  count("step", 0, RINGFUL);
  kymo_flush();
  exit(0);
}

int main(void) {
  pthread_t thread;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  REQUIRE(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
  REQUIRE(pthread_create(&thread, &attributes, work, NULL) == 0);
  pthread_join(thread, NULL);
}
