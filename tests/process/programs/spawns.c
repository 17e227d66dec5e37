// Starts children that borrow its memory, one of which fails to exec. With an argument it then dies.
#include "common.h"
#include <spawn.h>

static void borrow(const char *program) {
  pid_t child = vfork();
  if (child == 0) {
    execlp(program, program, NULL);
    _exit(0);
  }
  wait_for_success(child);
}

int main(int count_of_arguments, char **) {
  pid_t child;
  count("step", 0, 10);
  borrow("true");
  count("step", 10, 20);
  borrow("/no/such/program");
  count("step", 20, 30);
  REQUIRE(posix_spawnp(&child, "true", NULL, NULL, (char *[]){"true", NULL}, environ) == 0);
  wait_for_success(child);
  count("step", 30, 40);
  REQUIRE(system("true") == 0 && pclose(popen("true", "r")) == 0);
  count("step", 40, 50);
  if (count_of_arguments > 1) raise(SIGKILL);
}
