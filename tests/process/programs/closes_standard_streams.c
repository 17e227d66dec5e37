// Closes 0, 1 and 2 before its first event, as a daemon does, and counts on getting them again.
#include "common.h"

int main(void) {
  for (int descriptor = 0; descriptor < 3; descriptor++) close(descriptor);
  count("step", 0, RINGFUL);
  for (int descriptor = 0; descriptor < 3; descriptor++) REQUIRE(open("/dev/null", O_RDWR) == descriptor);
}
