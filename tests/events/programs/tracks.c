// Names its threads and its process, and puts events at other times and on other tracks.
#include "common.h"

static void *work(void *) {
  OK(kymo_name_thread_n("worker 1", 6));
  kymo_instant(NAME("work"));
  return NULL;
}

int main(void) {
  kymo_pause();
  OK(kymo_name_process("solver"));
  OK(kymo_name_thread("main"));
  OK(kymo_instant_with(NAME("unseen"), ARGS(filler(1))));
  OK(kymo_instant_with(NAME("unseen"), ARGS(kymo_integer(NAME("step"), 1))));
  kymo_resume();
  pthread_join(start_thread(work, NULL), NULL);

  OK(kymo_record(EVENT(.name = NAME("early"), .phase = 'E', .flags = KYMO_HAS_TIME, .time_ns = 300)));
  OK(kymo_record(EVENT(.name = NAME("early"), .phase = 'B', .flags = KYMO_HAS_TIME, .time_ns = 100)));
  OK(kymo_record(EVENT(.name = NAME("real ids"), .phase = 'i', .flags = KYMO_HAS_PROCESS | KYMO_HAS_THREAD,
                       .process = getpid(), .thread = gettid())));
  OK(kymo_record(EVENT(.name = NAME("copy"), .phase = 'i', .flags = KYMO_THREAD_IS_NAME, .thread = NAME("stream"))));
  OK(kymo_record(EVENT(.name = NAME("kernel"), .phase = 'i', .flags = KYMO_PROCESS_IS_NAME, .process = NAME("gpu"))));

  uint64_t before = kymo_now();
  OK(kymo_record(EVENT(.name = NAME("ends now"), .phase = 'X', .duration_ns = 1000)));
  printf("%lu %lu\n", before, kymo_now());
}
