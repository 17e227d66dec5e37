// Prints what it was started with: its signal mask, the signals that it ignores, and its descriptors.
#include "common.h"

int main(void) {
  sigset_t blocked;
  sigprocmask(SIG_BLOCK, NULL, &blocked);
  for (int signal = 1; signal < NSIG; signal++) {
    struct sigaction action = {0};
    sigaction(signal, NULL, &action);
    if (sigismember(&blocked, signal)) printf("blocks %d\n", signal);
    if (action.sa_handler == SIG_IGN) printf("ignores %d\n", signal);
  }
  for (int descriptor = 0; descriptor < 1024; descriptor++)
    if (fcntl(descriptor, F_GETFD) >= 0) printf("has %d\n", descriptor);
}
