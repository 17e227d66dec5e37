// What the programs in this folder share. Most record numbered events, so that a test can tell whether each is in
// the file once and in order.

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <kymo.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define REQUIRE(condition)                                                                                             \
  ((condition) ? (void)0                                                                                               \
               : (fprintf(stderr, "%s:%d: %s: %s\n", __FILE__, __LINE__, #condition, kymo_last_error()), _Exit(99)))
#define OK(call) REQUIRE((call) == KYMO_OK)
#define FAILS(call, status, words) REQUIRE((call) == KYMO_ERROR_##status && strstr(kymo_last_error(), words))

// Opens "db.msgpack".
static inline kymo_profiler open_file(uint64_t threshold) {
  kymo_profiler profiler;
  kymo_profiler_options options;
  OK(kymo_profiler_default_options(&options));
  options.commit_threshold = threshold;
  options.flush = 0;
  OK(kymo_profiler_open("db.msgpack", &options, &profiler));
  return profiler;
}

// Records an instant whose first argument is `number`.
static inline int record(kymo_profiler profiler, const char *name, long number, const char *padding) {
  kymo_arg args[] = {kymo_integer(kymo_intern("number"), number), kymo_text(kymo_intern("padding"), padding)};
  kymo_event event = kymo_make_event(KYMO_PHASE_INSTANT, kymo_intern(name));
  event.args = args;
  event.arg_count = padding ? 2 : 1;
  return kymo_profiler_record(profiler, &event);
}

static inline void count(kymo_profiler profiler, const char *name, long from, long to) {
  for (long number = from; number < to; number++) OK(record(profiler, name, number, NULL));
}

static inline int tally(void *total, const kymo_event *event) {
  (void)event;
  ++*(long *)total;
  return 0;
}

static inline long committed(kymo_profiler profiler) {
  long total = 0;
  OK(kymo_profiler_read(profiler, tally, &total));
  return total;
}

static inline pthread_t start_thread(void *(*work)(void *), void *argument) {
  pthread_t thread;
  REQUIRE(pthread_create(&thread, NULL, work, argument) == 0);
  return thread;
}

static inline void wait_for_success(pid_t child) {
  int status;
  REQUIRE(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}
