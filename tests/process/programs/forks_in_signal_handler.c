// A signal handler forks in the middle of records, and the children return from it. Prints the parent's events.
// With an argument, the children record in the handler.
#include "common.h"
#include <sys/time.h>

#define CHILDREN 40

static volatile sig_atomic_t forks, is_child, records_in_handler;

static void set_alarm(void) { REQUIRE(setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 300}}, NULL) == 0); }

static void fork_and_return(int) {
  pid_t child = fork();
  REQUIRE(child >= 0);
  is_child = child == 0;
  if (is_child && records_in_handler) count("child", 0, 5);
  if (!is_child && ++forks < CHILDREN) set_alarm();
}

int main(int argument_count, char **) {
  records_in_handler = argument_count > 1;
  kymo_name step = kymo_intern("step");
  long events = 1;
  kymo_instant(step);
  signal(SIGALRM, fork_and_return);
  set_alarm();
  for (; forks < CHILDREN && !is_child; events++) kymo_instant(step);
  if (is_child) {
    count("child", records_in_handler ? 5 : 0, 10);
    return 0;
  }
  for (int status, child = 0; child < CHILDREN; child++) REQUIRE(wait(&status) > 0 && status == 0);
  printf("%ld\n", events);
}
