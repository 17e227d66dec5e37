// Leaves several chunks' worth of events in the rings of three threads.
#include "common.h"

static pthread_barrier_t recorded;

static void handle(int) {}

static void *record(void *name) {
  count(name, 0, 25000);
  pthread_barrier_wait(&recorded);
  return pause(), NULL;
}

int main(void) {
  // Threads that block a handled signal look like handlers, and start no flusher.
  sigset_t handled;
  sigemptyset(&handled);
  sigaddset(&handled, SIGUSR1);
  signal(SIGUSR1, handle);
  sigprocmask(SIG_BLOCK, &handled, NULL);
  pthread_barrier_init(&recorded, NULL, 4);
  start_thread(record, "a");
  start_thread(record, "b");
  start_thread(record, "c");
  pthread_barrier_wait(&recorded);
  raise(SIGKILL);
}
