// Teams of changing size, teams inside teams, a team that another thread starts, and tasks 200 deep.
#include <omp.h>
#include <pthread.h>
#include <stdio.h>

static int counted;

static void count(void) { __atomic_fetch_add(&counted, 1, __ATOMIC_RELAXED); }

__attribute__((noinline)) static void inner(void) {
#pragma omp parallel num_threads(3) // inner
  count();
}

__attribute__((noinline)) static void outer(int threads) {
#pragma omp parallel num_threads(threads) // outer
  {
    inner();
    count();
  }
}

__attribute__((noinline)) static void descend(int depth) {
  if (depth > 0) {
#pragma omp task // task
    descend(depth - 1);
#pragma omp taskwait
  }
  count();
}

static void *own_thread(void *unused) {
  outer(2);
  return unused;
}

int main(void) {
  for (int threads = 1; threads <= 3; threads++) outer(threads);
  pthread_t thread;
  pthread_create(&thread, NULL, own_thread, NULL);
  pthread_join(thread, NULL);
#pragma omp parallel num_threads(2)
#pragma omp single
  descend(200);
  printf("%d\n", counted);
}
