// A thread records from its destructors, in every round of them. With an argument, the main thread records and exits too.
#include "common.h"
#include <limits.h>

static pthread_key_t key;

static void destruct(void *value) {
  long round = (long)value;
  count("step", round, round + 1);
  if (round < PTHREAD_DESTRUCTOR_ITERATIONS) pthread_setspecific(key, (void *)(round + 1));
}

static void *work(void *) {
  count("step", 0, 1);
  pthread_setspecific(key, (void *)1);
  return NULL;
}

int main(int words, char **) {
  // The recorder's own key is the earlier one, so its destructor runs first.
  if (words > 1) kymo_instant(kymo_intern("main"));
  pthread_key_create(&key, destruct);
  pthread_join(start_thread(work, NULL), NULL);
  if (words == 1) return 0;
  count("main", 0, 100000);
  pthread_exit(NULL);
}
