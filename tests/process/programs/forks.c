// Parent and child both record after a fork, made in the way that the argument names.
#include "common.h"
#include <sys/syscall.h>

int main(int, char **arguments) {
  kymo_name inherited = kymo_intern("child");
  count("parent", 0, RINGFUL);
  const char *way = arguments[1];
  pid_t child = !strcmp(way, "fork")    ? fork()
                : !strcmp(way, "_Fork") ? _Fork()
                                        : syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
  if (child == 0) {
    for (int value = 0; value < RINGFUL; value++) kymo_counter(inherited, value);
    exit(0);
  }
  count("parent", RINGFUL, 2 * RINGFUL);
  wait_for_success(child);
}
