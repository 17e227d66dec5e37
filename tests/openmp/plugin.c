// A library for loading late. Its constructor already needs a team, while the loader's lock is held.
#include <omp.h>
#include <unistd.h>

#ifndef FUNCTION
#define FUNCTION team
#endif

// LLVM's first lock is all zeros, and so would also work in GCC's runtime.
static omp_lock_t early, lock;

// The sum of the threads' numbers is 0 if the team was started in another runtime than this library's.
int FUNCTION(void) {
  int sum = 0;
#pragma omp parallel num_threads(3)
  {
    omp_set_lock(&lock);
    sum += omp_get_thread_num();
    omp_unset_lock(&lock);
    // So a worker is the first at the barrier.
    if (omp_get_thread_num() == 0) usleep(10000);
#pragma omp barrier
  }
  return sum;
}

__attribute__((constructor)) static void start(void) {
  omp_init_lock(&early);
  omp_init_lock(&lock);
#ifndef NOT_AT_START
  FUNCTION();
#endif
}
