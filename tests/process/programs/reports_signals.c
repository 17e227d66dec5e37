// Prints the number of each signal that it gets, until SIGTERM. With an argument it leaves its group.
#include "common.h"

int main(int count_of_arguments, char **) {
  sigset_t awaited;
  sigfillset(&awaited);
  sigdelset(&awaited, SIGTERM);
  sigdelset(&awaited, SIGTSTP);
  sigprocmask(SIG_BLOCK, &awaited, NULL);
  if (count_of_arguments > 1) setpgid(0, 0);
  setlinebuf(stdout);
  puts("ready");
  for (;;) {
    int signal = sigwaitinfo(&awaited, NULL);
    if (signal > 0) printf("%d\n", signal);
  }
}
