// Records, waits for the test inside two regions, and records as much again.
#include "common.h"

int main(int, char **arguments) {
  long events = atol(arguments[1]);
  kymo_name solve = kymo_intern("solve"), stuck = kymo_intern("stuck");
  kymo_begin(solve);
  count("step", 0, events);
  kymo_begin(stuck);
  meet_test();
  kymo_end(stuck);
  count("step", events, 2 * events);
  kymo_end(solve);
  puts("result");
  return 7;
}
