// Records an event of each phase and reads it back, then one with nothing of its own, whose bounds it prints.

#include "common.h"

static const char PHASES[] = "XBEibnestfCNODMR";
static kymo_event events[16];

static int compare(void *next, const kymo_event *got) {
  const kymo_event *want = &events[(*(int *)next)++];
  REQUIRE(got->name == want->name && got->phase == want->phase && got->scope == want->scope);
  REQUIRE(got->flags == want->flags && got->id == want->id && got->value == want->value);
  // A float64 of seconds holds ten years of uptime to 64 ns.
  REQUIRE(llabs(got->time_ns - want->time_ns) <= 64 && got->duration_ns == want->duration_ns);
  REQUIRE(got->process == want->process && got->thread == want->thread && got->arg_count == want->arg_count);
  for (size_t index = 0; index < got->arg_count; index++) {
    kymo_arg a = got->args[index], b = want->args[index];
    REQUIRE(a.key == b.key && a.type == b.type && a.integer == b.integer && a.real == b.real && a.length == b.length);
    REQUIRE(a.length == 0 || memcmp(a.text, b.text, a.length) == 0);
  }
  return 0;
}

static int stop(void *total, const kymo_event *event) { return !tally(total, event); }

static double monotonic(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

static void *record_plainly(void *profiler) {
  kymo_event plain = kymo_make_event(KYMO_PHASE_INSTANT, kymo_intern("plain"));
  kymo_event timed = kymo_make_event(KYMO_PHASE_INSTANT, kymo_intern("timed"));
  kymo_event ended = kymo_make_event(KYMO_PHASE_COMPLETE, kymo_intern("ended"));
  double before = monotonic();
  timed.flags = KYMO_HAS_TIME;
  timed.time_ns = kymo_now();
  ended.duration_ns = 2000000000;
  OK(kymo_profiler_record(*(kymo_profiler *)profiler, &plain));
  OK(kymo_profiler_record(*(kymo_profiler *)profiler, &timed));
  OK(kymo_profiler_record(*(kymo_profiler *)profiler, &ended));
  printf("%d %d %.9f %.9f\n", getpid(), gettid(), before, monotonic());
  return NULL;
}

int main(void) {
  kymo_arg args[] = {kymo_integer(kymo_intern("integer"), -7), kymo_real(kymo_intern("real"), 0.25),
                     kymo_boolean(kymo_intern("boolean"), 1), kymo_text(kymo_intern("text"), "größe"),
                     kymo_text_n(kymo_intern("packed"), "\x92\x01\xc0", 3)};
  args[4].type = KYMO_PACKED;
  kymo_profiler profiler = open_file(1000);
  for (int index = 0; index < 16; index++) {
    kymo_event *event = &events[index];
    *event = kymo_make_event(PHASES[index], kymo_intern_n(&PHASES[index], 1));
    event->scope = index < 3 ? 't' : "tpg"[index % 3];
    event->flags = KYMO_HAS_TIME | KYMO_HAS_PROCESS | KYMO_PROCESS_IS_NAME | KYMO_HAS_THREAD;
    if (index > 3) event->flags |= KYMO_HAS_ID;
    event->id = index > 3 ? UINT64_MAX - index : 0;
    event->time_ns = 1000001 * index;
    event->duration_ns = PHASES[index] == 'X' ? 1500000001 : 0;
    event->value = PHASES[index] == 'C' ? 2.5 : 0;
    event->process = kymo_intern("host");
    event->thread = -index;
    event->args = args;
    event->arg_count = 5;
    OK(kymo_profiler_record(profiler, event));
  }
  OK(kymo_profiler_commit(profiler));
  int next = 0;
  long total = 0;
  OK(kymo_profiler_read(profiler, compare, &next));
  OK(kymo_profiler_read(profiler, stop, &total));
  REQUIRE(next == 16 && total == 1);
  pthread_join(start_thread(record_plainly, &profiler), NULL);
  return kymo_profiler_close(profiler);
}
