// Records as many numbered events as its argument says, and ends with a status of its own.
#include "common.h"

int main(int, char **arguments) {
  count("step", 0, atol(arguments[1]));
  puts("result");
  return 7;
}
