// main ends with pthread_exit, so the process ends with its last thread.
#include "common.h"

static pthread_t main_thread;

static void *work(void *) {
  pthread_join(main_thread, NULL);
  count("worker", 0, RINGFUL);
  return NULL;
}

int main(void) {
  main_thread = pthread_self();
  count("main", 0, RINGFUL);
  pthread_detach(start_thread(work, NULL));
  pthread_exit(NULL);
}
