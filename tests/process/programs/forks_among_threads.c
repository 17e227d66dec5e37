// Forks while other threads are likely to hold the recorder's locks.
#include "common.h"
#include <stdatomic.h>

static atomic_int stop;

static void *take_locks(void *) {
  char name[32];
  for (int round = 0; round < 3000 && !stop; round++) {
    snprintf(name, sizeof name, "name %d", round);
    kymo_instant(kymo_intern(name));
    if (round % 100 == 0) kymo_flush();
  }
  return NULL;
}

int main(void) {
  pthread_t threads[] = {start_thread(take_locks, NULL), start_thread(take_locks, NULL)};
  for (int round = 0; round < 20; round++) {
    pid_t child = fork();
    if (child == 0) {
      count("child", 0, 10);
      exit(0);
    }
    wait_for_success(child);
  }
  stop = 1;
  for (int thread = 0; thread < 2; thread++) pthread_join(threads[thread], NULL);
}
