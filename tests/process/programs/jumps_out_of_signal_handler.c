// A timer's handler records and never returns to the record that it may have interrupted.
#include "common.h"
#include <setjmp.h>
#include <sys/time.h>

static sigjmp_buf loop;
static kymo_name handler_name;
static volatile long handled;

static void handle(int) {
  kymo_counter(handler_name, handled++);
  siglongjmp(loop, 1);
}

int main(void) {
  handler_name = kymo_intern("handler");
  kymo_instant(kymo_intern("work"));
  signal(SIGALRM, handle);
  sigsetjmp(loop, 1);
  if (handled < 200) {
    kymo_name work = kymo_intern("work");
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 10}}, NULL);
    for (int event = 0; event < 5000; event++) kymo_instant(work);
    for (;;) pause();
  }
  count("after", 0, RINGFUL);
}
