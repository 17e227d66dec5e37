// Holds the flusher back while it fills its ring, deep in regions that end and begin meanwhile.
#include "common.h"
#include <dlfcn.h>
#include <semaphore.h>

static sem_t may_start;
static void *(*flusher)(void *);

static void *start_late(void *argument) {
  sem_wait(&may_start);
  return flusher(argument);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*work)(void *), void *argument) {
  __typeof__(pthread_create) *real = dlsym(RTLD_NEXT, "pthread_create");
  flusher = work;
  return real(thread, attributes, start_late, argument);
}

static void region(const char *text) {
  kymo_begin(kymo_intern(text));
  kymo_end(kymo_intern(text));
}

int main(void) {
  sem_init(&may_start, 0, 0);
  kymo_begin(kymo_intern("all"));
  kymo_begin(kymo_intern("ends in the gap"));
  for (int round = 0; round < 100000; round++) region("flood");
  kymo_end(kymo_intern("ends in the gap"));
  kymo_begin(kymo_intern("begins in the gap"));
  sem_post(&may_start);
  kymo_flush();
  region("after");
  kymo_end(kymo_intern("begins in the gap"));
  kymo_end(kymo_intern("all"));
}
