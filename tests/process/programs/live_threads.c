// 256 threads each go all the way round their ring. It prints its peak memory in KiB.
#include "common.h"

enum { THREADS = 256 };
static int regions = 70000;
static pthread_barrier_t all;

static void *work(void *) {
  kymo_name name = kymo_intern("work");
  for (int region = 0; region < regions; region++) {
    kymo_begin(name);
    kymo_end(name);
  }
  pthread_barrier_wait(&all);
  return NULL;
}

int main(int words, char **arguments) {
  if (words > 1) regions = atoi(arguments[1]);
  pthread_t threads[THREADS];
  pthread_barrier_init(&all, NULL, THREADS);
  for (int thread = 0; thread < THREADS; thread++) threads[thread] = start_thread(work, NULL);
  for (int thread = 0; thread < THREADS; thread++) pthread_join(threads[thread], NULL);
  printf("%ld\n", own_status("VmHWM:"));
}
