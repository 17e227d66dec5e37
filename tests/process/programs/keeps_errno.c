// Holds errno across every call: the first, those that wait for room, and those that fail.
#include "common.h"

static void *record(void *) {
  errno = EDOM;
  kymo_name name = kymo_intern("step");
  for (int value = 0; value < 4 * RINGFUL; value++) {
    kymo_counter(name, value);
    REQUIRE(errno == EDOM);
  }
  kymo_intern(NULL);
  kymo_pause();
  kymo_resume();
  kymo_now();
  kymo_flush();
  REQUIRE(errno == EDOM);
  return NULL;
}

int main(void) {
  REQUIRE(errno == 0);
  pthread_join(start_thread(record, NULL), NULL);
}
