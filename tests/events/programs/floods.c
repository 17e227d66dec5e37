// Records rounds of the new kinds of event, more than a ring holds. With "die" it is then killed.
#include "common.h"

static void round_of_events(long round) {
  kymo_arg number = kymo_integer(NAME("round"), round);
  OK(kymo_begin_with(NAME("outer"), &number, 1));
  OK(kymo_begin_with(NAME("long"), ARGS(number, filler(round % 100 ? 8 : 500))));
  kymo_end_text("long");
  OK(kymo_record(EVENT(.name = NAME("whole"), .phase = 'X', .flags = KYMO_HAS_TIME, .time_ns = kymo_now())));
  OK(kymo_record(EVENT(.name = NAME("flow"), .phase = 't', .flags = KYMO_HAS_ID, .id = round)));
  OK(kymo_end_with(NAME("outer"), &number, 1));

  uint64_t elsewhere = KYMO_HAS_TIME | KYMO_THREAD_IS_NAME;
  kymo_name gpu = NAME("gpu"), kernel = NAME("kernel");
  OK(kymo_record(EVENT(.name = kernel, .phase = 'B', .flags = elsewhere, .thread = gpu, .time_ns = 100 * round)));
  OK(kymo_record(EVENT(.name = NAME("copy"), .phase = 'X', .flags = elsewhere, .thread = gpu,
                       .time_ns = 100 * round + 10, .duration_ns = 20)));
  OK(kymo_record(EVENT(.name = kernel, .phase = 'E', .flags = elsewhere, .thread = gpu, .time_ns = 100 * round + 80)));
}

int main(int count_of_arguments, char **) {
  OK(kymo_begin_with(NAME("all"), ARGS(kymo_boolean(NAME("flooding"), 1))));
  for (long round = 0; round < 10000; round++) round_of_events(round);
  if (count_of_arguments > 1) raise(SIGKILL);
  kymo_end_text("all");
}
