// Dies when a chunk has been written and its ring space is not yet released: in kymo_flush, or at exit.
#include "common.h"
#include <sys/inotify.h>

int main(int, char **arguments) {
  count("step", 0, 1000);
  // The kernel sends the signal from within the next write to the trace.
  int watch = inotify_init();
  REQUIRE(inotify_add_watch(watch, getenv("KYMO_OUTPUT"), IN_MODIFY) >= 0);
  REQUIRE(fcntl(watch, F_SETFL, O_ASYNC) == 0 && fcntl(watch, F_SETOWN, getpid()) == 0);
  REQUIRE(fcntl(watch, F_SETSIG, SIGKILL) == 0);
  if (!strcmp(arguments[1], "flush")) kymo_flush();
}
