// Regions before a fork, in the child, in an exit handler, and with a cancelled loop. With an argument it is killed.
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile int touched;

static void alone(void) {
#pragma omp parallel num_threads(1) // alone
  touched = 1;
}

int main(int count, char **arguments) {
  (void)arguments;
  alone();
  errno = EDOM;
  alone();
  printf("%d\n", errno == EDOM);
  fflush(stdout);
  atexit(alone);
#pragma omp parallel num_threads(2) // cancelling
  {
#pragma omp for schedule(dynamic)
    for (unsigned long long i = 0; i < 100ULL + count; i++) {
#pragma omp cancel for if (i == 5)
    }
    int copied;
#pragma omp single copyprivate(copied)
    copied = count;
    if (copied > 1) raise(SIGKILL);
  }
  if (fork() == 0) {
    alone();
    _exit(0);
  }
  wait(NULL);
}
