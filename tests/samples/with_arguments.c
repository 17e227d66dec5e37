/* Records arguments of each type, a general event with each of its fields, a location and a thread's name. */

#include <kymo.h>

int main(void) {
  kymo_name solve = kymo_intern_at("solve", "solver.c", 12);
  kymo_arg inputs[] = {kymo_integer(kymo_intern("cells"), -5000000000), kymo_real(kymo_intern("tolerance"), 0.1),
                       kymo_boolean(kymo_intern("restart"), 1), kymo_text(kymo_intern("method"), "Gauß–Seidel")};
  kymo_arg shape = {kymo_intern("shape"), KYMO_PACKED, 0, 0, "\x92\x03\xc0", 3};
  int failed = kymo_name_thread("driver") || kymo_begin_with(solve, inputs, 4);

  kymo_event event = kymo_make_event(KYMO_PHASE_INSTANT, kymo_intern("epoch"));
  event.scope = KYMO_SCOPE_GLOBAL;
  failed |= kymo_record(&event);

  event = kymo_make_event(KYMO_PHASE_COUNTER, kymo_intern("residual"));
  event.value = 0.25;
  failed |= kymo_record(&event);

  event = kymo_make_event(KYMO_PHASE_OBJECT_CREATED, kymo_intern("mesh"));
  event.flags = KYMO_HAS_ID;
  event.id = 7;
  failed |= kymo_record(&event);

  event = kymo_make_event(KYMO_PHASE_COMPLETE, kymo_intern("kernel"));
  event.flags = KYMO_HAS_TIME | KYMO_PROCESS_IS_NAME | KYMO_HAS_THREAD;
  event.time_ns = 1000;
  event.duration_ns = 250;
  event.process = kymo_intern("gpu");
  event.thread = -3;
  return failed || kymo_record(&event) || kymo_end_with(solve, &shape, 1);
}
