// Sets back the clock that its argument names, as this process sees it, in the middle of a region.
#include "common.h"
#include <sys/syscall.h>

static clockid_t stepped;
static long step_ns;

int clock_gettime(clockid_t clock, struct timespec *time) {
  syscall(SYS_clock_gettime, clock, time);
  long ns = time->tv_sec * 1000000000 + time->tv_nsec - (clock == stepped ? step_ns : 0);
  *time = (struct timespec){ns / 1000000000, ns % 1000000000};
  return 0;
}

int main(int, char **arguments) {
  stepped = strcmp(arguments[1], "wall") ? CLOCK_MONOTONIC : CLOCK_REALTIME;
  kymo_name name = kymo_intern("across");
  kymo_begin(name);
  usleep(20000);
  count("step", 0, 1000);
  step_ns = stepped == CLOCK_REALTIME ? 3600e9 : 10e6;
  count("step", 1000, RINGFUL);
  kymo_end(name);
}
