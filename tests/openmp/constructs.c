// Every construct a known number of times, on a team of three. Tests find a line by the word in its comment.
#include <omp.h>
#include <stdio.h>

enum { THREADS = 3, ROUNDS = 4, ITERATIONS = 6 };
static int counted, in_order, locked, tasks;
static omp_lock_t lock;
static omp_nest_lock_t nest_lock;

__attribute__((noinline)) static void add(int *counter) { __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED); }

__attribute__((noinline)) static void share_work(void) {
#pragma omp parallel num_threads(THREADS) // sharing
  {
#pragma omp for schedule(dynamic) ordered
    for (int i = 0; i < ITERATIONS; i++) {
#pragma omp ordered
      in_order = 2 * in_order % 1000 + i;
    }
#pragma omp sections
    {
      add(&counted);
#pragma omp section
      add(&counted);
    }
#pragma omp single
    add(&counted);
#pragma omp barrier // barrier
    add(&counted);
  }
}

__attribute__((noinline)) static void exclude(void) {
#pragma omp parallel num_threads(THREADS) // excluding
  {
#pragma omp critical // critical
    counted++;
#pragma omp barrier
#pragma omp critical(named)
    counted++;
    omp_set_lock(&lock); // lock
    locked++;
    omp_unset_lock(&lock);
#pragma omp barrier
    while (!omp_test_nest_lock(&nest_lock)) {
    }
    omp_set_nest_lock(&nest_lock);
    locked++;
    omp_unset_nest_lock(&nest_lock);
    omp_unset_nest_lock(&nest_lock);
    add(&tasks);
  }
}

__attribute__((noinline)) static void spawn(void) {
#pragma omp parallel num_threads(THREADS) // spawning
  {
#pragma omp task // task
    add(&tasks);
#pragma omp taskwait
#pragma omp taskgroup
    {
#pragma omp task
      add(&tasks);
    }
    // It may run in the closing barrier.
#pragma omp task
    add(&tasks);
  }
}

int main(void) {
  omp_init_lock(&lock);
  omp_init_nest_lock(&nest_lock);
  for (int round = 0; round < ROUNDS; round++) {
    share_work();
    exclude();
    spawn();
  }
  printf("%d %d %d %d\n", counted, in_order, locked, tasks);
}
