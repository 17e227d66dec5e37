// Leaves a profiler open, with commits under way, and ends as its argument says. Prints how many events it got in.

#include "common.h"

static kymo_profiler profiler;
static volatile long accepted;

static void exit_now(int signal) { exit(signal != SIGALRM); }

static void step(void) {
  OK(record(profiler, "step", accepted, NULL));
  accepted++;
}

static void report(void) { printf("%ld\n", accepted); }

int main(int argc, char **argv) {
  REQUIRE(argc == 2);
  atexit(report);
  profiler = open_file(10);
  while (accepted < 1005) step();
  if (!strcmp(argv[1], "atexit")) atexit(step);
  if (!strcmp(argv[1], "pthread_exit")) pthread_exit(NULL);
  if (!strcmp(argv[1], "closefrom")) {
    for (; accepted < 3000; step()) closefrom(3);
  }
  if (!strcmp(argv[1], "handler")) {
    signal(SIGALRM, exit_now);
    ualarm(500, 0);
    for (;;) step();
  }
  return 0;
}
