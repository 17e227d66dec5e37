// Clears its environment before its first event.
#include "common.h"

int main(void) {
  clearenv();
  count("step", 0, 10);
}
