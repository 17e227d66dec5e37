// A fast timer's handler and the thread that it interrupts both record short and long events. Prints both counts.
#include "common.h"
#include <sys/time.h>

static volatile long handled;

static void record(const char *name, long number) {
  errno = EDOM;
  kymo_arg args[] = {kymo_integer(NAME("number"), number), filler(number % 64 ? 72 : 3000)};
  OK(kymo_instant_with(NAME(name), args, 1 + (number % 2 == 0)));
  REQUIRE(errno == EDOM);
}

static void handle(int) {
  int saved = errno;
  record("handler", handled++);
  // On a slow machine the handler would leave the thread no time.
  if (handled == 2000) signal(SIGALRM, SIG_IGN);
  errno = saved;
}

int main(void) {
  long steps = 0;
  record("step", steps++);
  signal(SIGALRM, handle);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 20}, {0, 20}}, NULL);
  while (handled < 200 || steps < 20000) record("step", steps++);
  signal(SIGALRM, SIG_IGN);
  printf("%ld %ld\n", steps, handled);
}
