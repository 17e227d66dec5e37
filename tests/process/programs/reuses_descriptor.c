// Puts a pipe under the number that the database had, before the flusher starts, and needs to see the pipe's end.
#include "common.h"

int main(void) {
  count("step", 0, 1);
  closefrom(3);
  int ends[2];
  REQUIRE(pipe2(ends, O_NONBLOCK) == 0);
  for (int descriptor = ends[1] + 1; descriptor < 100; descriptor++) REQUIRE(dup2(ends[1], descriptor) == descriptor);
  // These fit only once the flusher is at work.
  count("step", 1, 2 * RINGFUL);
  closefrom(ends[1]);
  char byte;
  REQUIRE(read(ends[0], &byte, 1) == 0);
}
