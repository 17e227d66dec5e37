// Records as many events as the first argument says, takes all the address space but as many KiB as the second
// says, and records as many more as the third. A fourth makes it intern that many names first.
#include "common.h"

int main(int argument_count, char **arguments) {
  long before = atol(arguments[1]), spared = atol(arguments[2]) << 10, after = atol(arguments[3]);
  for (long index = 0; argument_count > 4 && index < atol(arguments[4]); index++) {
    char text[32];
    snprintf(text, sizeof text, "name %ld", index);
    kymo_intern(text);
  }
  // This stays in the buffer, where an abort would lose it.
  puts("result");
  if (before) count("step", 0, before);
  use_up_memory(spared);
  if (after) count("step", before, before + after);
  return 7;
}
