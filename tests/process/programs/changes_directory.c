// Changes its directory before its first event and after it.
#include "common.h"
#include <sys/stat.h>

int main(void) {
  REQUIRE(mkdir("elsewhere", 0777) == 0 && chdir("elsewhere") == 0);
  count("step", 0, 10);
  REQUIRE(chdir("/") == 0);
  closefrom(3);
  count("step", 10, RINGFUL);
}
