// Makes every mistake that the API can detect, and prints what each gives.
#include "common.h"
#include <math.h>

static void show(const char *mistake, int status) {
  REQUIRE(errno == EDOM);
  printf("%s|%d|%s\n", mistake, status, kymo_last_error());
  errno = EDOM;
}

static void *has_no_message(void *) {
  REQUIRE(*kymo_last_error() == 0);
  return NULL;
}

static int record_packed(const char *bytes, size_t length) {
  return kymo_instant_with(NAME("a"), &(kymo_arg){NAME("a"), KYMO_PACKED, 0, 0, bytes, length}, 1);
}

int main(void) {
  kymo_name a = NAME("a");
  has_no_message(NULL);
  errno = EDOM;
  show("null event", kymo_record(NULL));
  show("size", kymo_record(&(kymo_event){.name = a, .phase = 'i'}));
  show("no name", kymo_record(EVENT(.phase = 'i')));
  show("unknown name", kymo_begin_with(9999, NULL, 0));
  show("phase", kymo_record(EVENT(.name = a, .phase = 'Z')));
  show("wide phase", kymo_record(EVENT(.name = a, .phase = 256 + 'i')));
  show("scope", kymo_record(EVENT(.name = a, .phase = 'i', .scope = 'x')));
  show("flags", kymo_record(EVENT(.name = a, .phase = 'i', .flags = 1ull << 40)));
  show("time", kymo_record(EVENT(.name = a, .phase = 'i', .flags = KYMO_HAS_TIME, .time_ns = -1)));
  show("duration", kymo_record(EVENT(.name = a, .phase = 'X', .duration_ns = -1)));
  show("value", kymo_record(EVENT(.name = a, .phase = 'C', .value = NAN)));
  show("process", kymo_record(EVENT(.name = a, .phase = 'i', .flags = KYMO_PROCESS_IS_NAME, .process = 9999)));
  show("thread", kymo_record(EVENT(.name = a, .phase = 'i', .flags = KYMO_THREAD_IS_NAME, .thread = (1ll << 32) + a)));
  show("null arguments", kymo_end_with(a, NULL, 1));
  show("count", kymo_end_with(a, &(kymo_arg){0}, -1));
  show("type", kymo_instant_with(a, &(kymo_arg){.key = a}, 1));
  show("key", kymo_instant_with(a, ARGS(kymo_integer(a, 1), kymo_integer(9999, 1))));
  show("key after a long text", kymo_instant_with(a, ARGS(filler(1000), kymo_integer(0, 1))));
  show("null text", kymo_instant_with(a, ARGS(kymo_text(a, NULL))));
  show("length", kymo_instant_with(a, ARGS(kymo_text_n(a, "", -1))));
  show("empty value", record_packed("", 0));
  show("cut value", record_packed("\xdd\xff\xff\xff\xff\x01", 6));
  show("two values", record_packed("\x01\x02", 2));
  show("reserved value", record_packed("\xc1", 1));
  show("null thread name", kymo_name_thread(NULL));
  show("null process name", kymo_name_process_n(NULL, 1));
  pthread_join(start_thread(has_no_message, NULL), NULL);

  // The struct of a later version.
  struct { kymo_event event; int64_t more; } larger = {kymo_make_event(KYMO_PHASE_MARK, a), 1};
  larger.event.size = sizeof larger;
  OK(kymo_record(&larger.event));
}
