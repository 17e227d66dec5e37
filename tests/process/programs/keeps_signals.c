// Its signal handlers and its mask are the same after recording as before.
#include "common.h"

int main(void) {
  static struct sigaction before[NSIG], after[NSIG];
  static sigset_t mask_before, mask_after;
  for (int signal = 1; signal < NSIG; signal++) sigaction(signal, NULL, &before[signal]);
  sigprocmask(SIG_BLOCK, NULL, &mask_before);
  count("step", 0, RINGFUL);
  REQUIRE(own_status("Threads:") == 2);
  sigprocmask(SIG_BLOCK, NULL, &mask_after);
  for (int signal = 1; signal < NSIG; signal++) {
    sigaction(signal, NULL, &after[signal]);
    REQUIRE(after[signal].sa_handler == before[signal].sa_handler);
    REQUIRE(after[signal].sa_handler == SIG_DFL || after[signal].sa_handler == SIG_IGN);
    REQUIRE(sigismember(&mask_after, signal) == sigismember(&mask_before, signal));
  }

  // If the flusher did not block this signal, it would take it and the process would die.
  sigset_t awaited;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGUSR1);
  sigprocmask(SIG_BLOCK, &awaited, NULL);
  kill(getpid(), SIGUSR1);
  REQUIRE(sigwaitinfo(&awaited, NULL) == SIGUSR1);
}
