// A database of the program's own, which is not thread-safe. It says when it is closed.

#include "common.h"

static struct store {
  const char *label;
  kymo_profiler profiler;
  kymo_event events[4000];
  kymo_arg args[4000];
  long recorded, committed;
  int failure;
} first = {.label = "first"}, second = {.label = "second"};

static int keep(void *context, const kymo_event *event) {
  struct store *store = context;
  if (store->failure) return store->failure;
  store->events[store->recorded] = *event;
  store->args[store->recorded] = event->args[0];
  store->events[store->recorded].args = &store->args[store->recorded];
  store->recorded++;
  return 0;
}

static int commit(void *context) {
  struct store *store = context;
  FAILS(kymo_profiler_commit(store->profiler), INVALID, "within one of its own calls");
  store->committed = store->recorded;
  return store->failure;
}

static int give(void *context, kymo_each_event each, void *each_context) {
  struct store *store = context;
  for (long index = 0; index < store->committed && !each(each_context, &store->events[index]);) index++;
  return store->failure;
}

static int say_closed(void *context) { return printf("%s closed\n", ((struct store *)context)->label) < 0; }

static void *fill(void *unused) {
  count(first.profiler, "step", 0, 1000);
  return unused;
}

static int add_up(void *sum, const kymo_event *event) {
  REQUIRE(event->name == kymo_intern("step") && event->process == getpid() && event->time_ns <= (int64_t)kymo_now());
  *(long *)sum += event->args[0].integer;
  return 0;
}

int main(void) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  kymo_database database = {sizeof database, &first, keep, commit, give, say_closed};
  OK(kymo_profiler_open_database(&database, &first.profiler));
  database = (kymo_database){sizeof database, &second, keep, NULL, NULL, say_closed};
  OK(kymo_profiler_open_database(&database, &second.profiler));

  pthread_t threads[] = {start_thread(fill, NULL), start_thread(fill, NULL), start_thread(fill, NULL)};
  for (int index = 0; index < 3; index++) pthread_join(threads[index], NULL);
  REQUIRE(committed(first.profiler) == 0);
  OK(kymo_profiler_commit(first.profiler));
  // An event from before this process may be stored, though it could not be recorded.
  first.events[0].time_ns = -1000;
  long sum = 0;
  OK(kymo_profiler_read(first.profiler, add_up, &sum));
  REQUIRE(sum == 3 * 499500);

  first.events[5].phase = 'Z';
  sum = 0;
  FAILS(kymo_profiler_read(first.profiler, tally, &sum), DATABASE, "phase is unknown");
  REQUIRE(sum == 2999);
  first.failure = 42;
  FAILS(record(first.profiler, "step", 0, NULL), DATABASE, "record returned 42");
  FAILS(kymo_profiler_commit(first.profiler), DATABASE, "commit returned 42");
  FAILS(kymo_profiler_read(first.profiler, tally, &sum), DATABASE, "read returned 42");
  OK(kymo_profiler_close(first.profiler));

  OK(kymo_profiler_commit(second.profiler));
  FAILS(kymo_profiler_read(second.profiler, tally, &sum), DATABASE, "no read callback");
  pid_t child = fork();
  if (child == 0) exit(0);
  wait_for_success(child);
  puts("exiting");
  return 0;
}
