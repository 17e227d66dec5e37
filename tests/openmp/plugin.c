// A library for loading late. Its constructor already needs a team, while the loader's lock is held.
#include <omp.h>

#ifndef FUNCTION
#define FUNCTION team
#endif

static omp_lock_t lock;

// The sum of the threads' numbers is 0 if the team was started in another runtime than this library's.
int FUNCTION(void) {
  int sum = 0;
#pragma omp parallel num_threads(3)
  {
    omp_set_lock(&lock);
    sum += omp_get_thread_num();
    omp_unset_lock(&lock);
#pragma omp barrier
  }
  return sum;
}

__attribute__((constructor)) static void start(void) {
  omp_init_lock(&lock);
#ifndef NOT_AT_START
  FUNCTION();
#endif
}
