// Ends inside two regions, in the way that its argument names.
#include "common.h"
#include <sys/resource.h>

int main(int, char **arguments) {
  const char *way = arguments[1];
  REQUIRE(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
  kymo_begin(kymo_intern("outer"));
  count("step", 0, RINGFUL);
  kymo_begin(kymo_intern("inner"));
  if (!strcmp(way, "kill")) raise(SIGKILL);
  if (!strcmp(way, "term")) raise(SIGTERM);
  if (!strcmp(way, "segv")) *(volatile int *)NULL = 0;
  if (!strcmp(way, "abort")) abort();
  if (!strcmp(way, "_exit")) _exit(3);
  if (!strcmp(way, "quick_exit")) quick_exit(3);
  if (!strcmp(way, "exec")) execlp("sh", "sh", "-c", "exit 3", NULL);
  return 3;
}
