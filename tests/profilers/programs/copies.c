// Copies the records of "source.msgpack" to "db.msgpack", untouched.

#include "common.h"

static int copy(void *target, const void *body, size_t length) {
  OK(kymo_profiler_record_packed(*(kymo_profiler *)target, body, length));
  return 0;
}

int main(void) {
  kymo_profiler source, target = open_file(2);
  OK(kymo_profiler_open_n("source.msgpack and more", 14, NULL, &source));
  OK(kymo_profiler_read_packed(source, copy, &target));
  return 0;
}
