// Of three regions, the first begins in a pause, and a pause begins in the last.
#include <kymo.h>

__attribute__((noinline)) static void region(void (*on_one_thread)(void)) {
#pragma omp parallel num_threads(2)
  {
#pragma omp barrier
#pragma omp master
    on_one_thread();
  }
}

static void nothing(void) {}

int main(void) {
  kymo_pause();
  region(nothing);
  kymo_resume();
  region(nothing);
  region(kymo_pause);
  region(nothing);
}
