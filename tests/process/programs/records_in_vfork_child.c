// The child of a vfork records, in memory that is its parent's.
#include "common.h"

int main(void) {
  kymo_name name = kymo_intern("child");
  count("parent", 0, 10);
  pid_t child = vfork();
  if (child == 0) {
    kymo_counter(name, 0);
    _exit(0);
  }
  wait_for_success(child);
  count("parent", 10, 20);
}
