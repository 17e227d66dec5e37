/* Records the plain kinds of event, on two threads. With an argument it is killed, with events still in its ring. */

#include <kymo.h>
#include <pthread.h>
#include <signal.h>

static void *work(void *unused) {
  kymo_name task = kymo_intern("task");
  for (int i = 0; i < 2; i++) {
    kymo_begin(task);
    kymo_end(task);
  }
  return unused;
}

int main(int count, char **arguments) {
  (void)arguments;
  kymo_name solve = kymo_intern("solve"), step = kymo_intern("step"), residual = kymo_intern("residual");
  kymo_begin(solve);
  for (int i = 0; i < 3; i++) {
    kymo_begin(step);
    kymo_counter(residual, 0.1 - i);
    kymo_end(step);
  }
  kymo_complete(kymo_intern("transfer"), kymo_now(), 250);
  kymo_pause();
  kymo_instant(kymo_intern("unseen"));
  kymo_resume();

  pthread_t worker;
  if (pthread_create(&worker, NULL, work, NULL) != 0 || pthread_join(worker, NULL) != 0 || kymo_flush() != KYMO_OK) {
    return 1;
  }

  kymo_instant(kymo_intern("größe \xff"));
  kymo_begin(step);
  if (count > 1) {
    raise(SIGKILL);
  }
  kymo_end(step);
  kymo_end(solve);
  return 0;
}
