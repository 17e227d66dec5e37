// Lowers its file size limit in mid-run. Only a write of its own may raise SIGXFSZ.
#include "common.h"
#include <sys/resource.h>

int main(void) {
  REQUIRE(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
  count("step", 0, 10);
  REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, 4096}) == 0);
  count("step", 10, 1000);
  REQUIRE(kymo_flush() == KYMO_ERROR_WRITE);
  REQUIRE(write(STDOUT_FILENO, "survived\n", 9) == 9);
  return pwrite(open("own", O_WRONLY | O_CREAT, 0666), "x", 1, 4096);
}
