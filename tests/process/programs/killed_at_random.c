// Three threads record until SIGKILL, and count in the shared file "done" what they have finished.
#include "common.h"
#include <stdatomic.h>
#include <sys/mman.h>

static const char *const names[] = {"0", "1", "2"};
static atomic_long *done;
static long events_before_fuse, fuse_ns;
static atomic_flag lit = ATOMIC_FLAG_INIT;
static timer_t killer;

static void *record(void *argument) {
  long thread = (long)argument;
  kymo_name name = kymo_intern(names[thread]);
  for (long event = 0;; event++) {
    if (event == events_before_fuse && !atomic_flag_test_and_set(&lit))
      REQUIRE(timer_settime(killer, 0, &(struct itimerspec){.it_value.tv_nsec = fuse_ns}, NULL) == 0);
    kymo_counter(name, event);
    atomic_store(&done[thread], event + 1);
  }
  return NULL;
}

int main(int, char **arguments) {
  events_before_fuse = atol(arguments[1]);
  fuse_ns = atol(arguments[2]);
  int file = open("done", O_RDWR | O_CREAT | O_TRUNC, 0666);
  REQUIRE(ftruncate(file, 3 * sizeof *done) == 0);
  done = mmap(NULL, 3 * sizeof *done, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  struct sigevent death = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
  REQUIRE(done != MAP_FAILED && timer_create(CLOCK_MONOTONIC, &death, &killer) == 0);
  kymo_instant(kymo_intern("start"));
  start_thread(record, (void *)1);
  start_thread(record, (void *)2);
  record(0);
}
