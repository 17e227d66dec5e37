// Writes its results to a file that has the number of stderr.
#include "common.h"

int main(void) {
  close(STDERR_FILENO);
  REQUIRE(open("results", O_WRONLY | O_CREAT, 0666) == STDERR_FILENO);
  count("step", 0, 10);
  fputs("result", stderr);
}
