// An exec that fails is not the clean end that it was about to be.
#include "common.h"

int main(void) {
  count("step", 0, 10);
  execl("/no/such/program", "none", NULL);
  count("step", 10, 20);
  raise(SIGKILL);
}
