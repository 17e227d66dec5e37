// Four threads record, commit and read until another closes the profiler. Each prints how many events it got in.

#include "common.h"

static kymo_profiler profiler;
static pthread_barrier_t busy;

static void *work(void *name) {
  long number = 0, total = 0;
  int status;
  while ((status = record(profiler, name, number, NULL)) == KYMO_OK) {
    if (++number == 2000) pthread_barrier_wait(&busy);
    if (number % 500 == 0) status = kymo_profiler_commit(profiler);
    if (number % 1500 == 0) status = kymo_profiler_read(profiler, tally, &total);
    if (status != KYMO_OK) break;
  }
  FAILS(status, HANDLE, "closed");
  printf("%s %ld\n", (char *)name, number);
  return NULL;
}

int main(void) {
  profiler = open_file(64);
  pthread_barrier_init(&busy, NULL, 5);
  char *names[] = {"a", "b", "c", "d"};
  pthread_t threads[4];
  for (int index = 0; index < 4; index++) threads[index] = start_thread(work, names[index]);
  pthread_barrier_wait(&busy);
  OK(kymo_profiler_close(profiler));
  for (int index = 0; index < 4; index++) pthread_join(threads[index], NULL);
  return 0;
}
