// A few events start no thread, so that what needs a single one still works.
#include "common.h"
#include <sched.h>

int main(void) {
  count("step", 0, 100);
  REQUIRE(own_status("Threads:") == 1 && unshare(CLONE_NEWUSER) == 0);
}
