// Sleeps in a region, and prints the nanoseconds just inside it and just around it.
#include "common.h"

int main(void) {
  kymo_name name = kymo_intern("sleep");
  kymo_instant(name);
  uint64_t before = kymo_now();
  kymo_begin(name);
  uint64_t begun = kymo_now();
  usleep(50000);
  uint64_t ending = kymo_now();
  kymo_end(name);
  printf("%lu %lu\n", ending - begun, kymo_now() - before);
}
