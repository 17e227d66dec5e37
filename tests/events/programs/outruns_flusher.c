// Holds the flusher back while it fills its ring, in regions with arguments that end and begin meanwhile.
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

static void begin(const char *text) { OK(kymo_begin_with(NAME(text), ARGS(filler(1)))); }
static void end(const char *text) { OK(kymo_end_with(NAME(text), ARGS(filler(1)))); }

int main(void) {
  sem_init(&may_start, 0, 0);
  begin("all");
  begin("ends in the gap");
  for (int round = 0; round < 20000; round++) {
    begin("flood");
    OK(kymo_record(EVENT(.name = NAME("mark"), .phase = KYMO_PHASE_MARK)));
    end("flood");
  }
  end("ends in the gap");
  begin("begins in the gap");
  REQUIRE(kymo_begin_with(NAME("all"), ARGS(filler(40000))) == KYMO_ERROR_TOO_LARGE);
  sem_post(&may_start);
  OK(kymo_flush());
  end("all");
  end("begins in the gap");
  begin("after");
  end("after");
  end("all");
}
