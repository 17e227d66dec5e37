// Forks again and again while a thread records and commits. Half of the children record too.

#include "common.h"

static kymo_profiler profiler;
static _Atomic int forked;

static void *record_meanwhile(void *unused) {
  long number = 0;
  for (; forked < 40 && number < 100000; number++) {
    OK(record(profiler, "thread", number, NULL));
    if (number % 100 == 0) OK(kymo_profiler_commit(profiler));
  }
  printf("%ld\n", number);
  return unused;
}

int main(int argc, char **argv) {
  REQUIRE(argc == 2);
  profiler = open_file(7);
  count(profiler, "parent", 0, 3);
  pthread_t thread = start_thread(record_meanwhile, NULL);
  for (; forked < 40; forked++) {
    int is_bare = !strcmp(argv[1], "_Fork");
    pid_t child = is_bare ? _Fork() : fork();
    if (child == 0) {
      // After _Fork nothing may start a thread, so its children stay below the threshold.
      if (forked % 2) count(profiler, "child", forked / 2 * 5, forked / 2 * 5 + 5);
      _exit(kymo_profiler_close(profiler));
    }
    wait_for_success(child);
  }
  pthread_join(thread, NULL);
  fflush(stdout);
  count(profiler, "parent", 3, 5);
  pid_t child = fork();
  if (child == 0) return count(profiler, "exiting child", 0, 20), 0;
  wait_for_success(child);
  return 0;
}
