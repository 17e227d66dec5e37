// A thread records with a cancellation pending, which must take effect only where the program allows it.
#include "common.h"

static void clean_up(void *) { count("step", RINGFUL, RINGFUL + 1); }

static void *work(void *) {
  pthread_cleanup_push(clean_up, NULL);
  pthread_cancel(pthread_self());
  count("step", 0, RINGFUL);
  kymo_flush();
  pthread_testcancel();
  pthread_cleanup_pop(0);
  return NULL;
}

int main(void) {
  void *result;
  REQUIRE(pthread_join(start_thread(work, NULL), &result) == 0 && result == PTHREAD_CANCELED);
}
