// A fast timer's handler records while the thread that it interrupts does, then prints both counts.
#include "common.h"
#include <sys/time.h>

static kymo_name handler_name;
static volatile long handled;

static void handle(int) {
  kymo_counter(handler_name, handled++);
  // On a slow machine the handler would leave the thread no time.
  if (handled == 2000) signal(SIGALRM, SIG_IGN);
}

int main(int count_of_arguments, char **) {
  static char own_stack[1 << 17];
  if (count_of_arguments > 1) sigaltstack(&(stack_t){.ss_sp = own_stack, .ss_size = sizeof own_stack}, NULL);
  handler_name = kymo_intern("handler");
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_ONSTACK}, NULL);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 20}, {0, 20}}, NULL);
  kymo_name name = kymo_intern("step");
  long steps = 0;
  while (handled < 200 || steps < 3 * RINGFUL) kymo_counter(name, steps++);
  signal(SIGALRM, SIG_IGN);
  printf("%ld %ld\n", steps, handled);
}
