// Short threads and nested complete regions, and then a hang inside two regions. Any argument asks for a clean end.
#define _GNU_SOURCE
#include <fenv.h>
#include <kymo.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static void *work(void *unused) {
  kymo_begin(kymo_intern("work"));
  usleep(2000);
  kymo_end(kymo_intern("work"));
  return unused;
}

int main(int count, char **words) {
  (void)words;
  feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
  for (uint64_t start = 0; start < 10000000; start += 1000) {
    kymo_complete(kymo_intern("part"), start + 100, 700);
    kymo_complete(kymo_intern("whole"), start, 900);
  }
  for (int threads = 0; threads < 50; threads++) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL)) return 1;
  }
  if (count > 1) return 0;
  kymo_begin(kymo_intern("solve"));
  kymo_begin(kymo_intern("stuck"));
  kymo_flush();
  printf("ready\n%d\n", getpid());
  fflush(stdout);
  return pause();
}
