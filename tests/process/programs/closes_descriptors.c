// Takes every descriptor for a file of its own, in the way that the argument names, and records on.
#include "common.h"
#include <sys/stat.h>

int main(int, char **arguments) {
  const char *way = arguments[1];
  count("step", 0, RINGFUL);
  if (!strcmp(way, "loop"))
    for (int descriptor = 3; descriptor < 100; descriptor++) close(descriptor);
  if (!strcmp(way, "closefrom")) closefrom(3);
  if (!strcmp(way, "close_range")) REQUIRE(close_range(3, ~0u, 0) == 0);
  int own = open("own", O_WRONLY | O_CREAT, 0666);
  for (int descriptor = own + 1; descriptor < 100; descriptor++) REQUIRE(dup2(own, descriptor) == descriptor);
  count("step", RINGFUL, 2 * RINGFUL);
  count("new name", 0, 1);
  REQUIRE(kymo_flush() == KYMO_OK);
  struct stat status;
  for (int descriptor = own; descriptor < 100; descriptor++)
    REQUIRE(fstat(descriptor, &status) == 0 && !status.st_size);
}
