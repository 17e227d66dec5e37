// Runs as many threads as its argument says, four at a time, and prints its peak memory in KiB.
#include "common.h"

static void *work(void *number) {
  count("thread", (long)number, (long)number + 1);
  return NULL;
}

int main(int, char **arguments) {
  pthread_t threads[4];
  for (long first = 0; first < atol(arguments[1]); first += 4) {
    for (long thread = 0; thread < 4; thread++) threads[thread] = start_thread(work, (void *)(first + thread));
    for (long thread = 0; thread < 4; thread++) pthread_join(threads[thread], NULL);
  }
  printf("%ld\n", own_status("VmHWM:"));
}
