// Every bad call gives a status and a message, and harms neither the events before it nor those after.

#include "common.h"

#define REFUSED(change, words)                                                                                         \
  do {                                                                                                                 \
    kymo_event event = kymo_make_event(KYMO_PHASE_COMPLETE, kymo_intern("bad"));                                       \
    change;                                                                                                            \
    FAILS(kymo_profiler_record(profiler, &event), INVALID, words);                                                     \
  } while (0)
#define REFUSED_PACKED(body, words) FAILS(kymo_profiler_record_packed(profiler, body, sizeof body - 1), INVALID, words)
#define NAME "\xa4name\xa1n"
#define TIME "\xa9timestamp\x01"
#define INSTANT "\xa5phase\xa1I"
#define ARGS "\xa4" "args"

static void bad_opens(void) {
  kymo_profiler profiler = 1;
  kymo_profiler_options good, bad;
  kymo_database database = {.size = sizeof database};
  FAILS(kymo_profiler_default_options(NULL), INVALID, "null");
  OK(kymo_profiler_default_options(&good));
  FAILS(kymo_profiler_open(NULL, NULL, &profiler), INVALID, "null");
  REQUIRE(profiler == 0);
  FAILS(kymo_profiler_open("a", NULL, NULL), INVALID, "null");
  FAILS(kymo_profiler_open("", NULL, &profiler), INVALID, "empty");
  FAILS(kymo_profiler_open_n("a\0b", 3, NULL, &profiler), INVALID, "NUL");
  FAILS(kymo_profiler_open_n("a", -1, NULL, &profiler), INVALID, "length");
  FAILS(kymo_profiler_open("a", (bad = good, bad.size = 0, &bad), &profiler), INVALID, "size");
  FAILS(kymo_profiler_open("a", (bad = good, bad.lock_timeout = NAN, &bad), &profiler), INVALID, "lock_timeout");
  FAILS(kymo_profiler_open("a", (bad = good, bad.lock_timeout = -1, &bad), &profiler), INVALID, "lock_timeout");
  FAILS(kymo_profiler_open("a", (bad = good, bad.default_byte_size = 0, &bad), &profiler), INVALID, "byte_size");
  FAILS(kymo_profiler_open_database(NULL, &profiler), INVALID, "null");
  FAILS(kymo_profiler_open_database(&database, &profiler), INVALID, "record");
}

static void bad_events(kymo_profiler profiler) {
  FAILS(kymo_profiler_record(profiler, NULL), INVALID, "null");
  REFUSED(event.phase = 'Z', "phase");
  REFUSED(event.scope = 'z', "scope");
  REFUSED(event.name = 123456, "name");
  REFUSED(event.duration_ns = -1, "negative");
  REFUSED(event.duration_ns = INT64_MAX, "292 years");
  REFUSED((event.flags = KYMO_HAS_TIME, event.time_ns = -1), "negative");
  REFUSED((event.flags = KYMO_HAS_TIME, event.time_ns = INT64_MAX), "292 years");
  REFUSED((event.phase = KYMO_PHASE_COUNTER, event.value = NAN), "NaN");
  REFUSED(event.arg_count = 1, "null");
  kymo_arg cut = {kymo_intern("key"), KYMO_PACKED, 0, 0, "\x92\x01", 2};
  REFUSED((event.args = &cut, event.arg_count = 1), "MessagePack");
  char *huge = memset(calloc((16 << 20) + 1, 1), 'x', 16 << 20);
  FAILS(record(profiler, "huge", 0, huge), TOO_LARGE, "16 MiB");
  free(huge);
}

static void bad_records(kymo_profiler profiler) {
  FAILS(kymo_profiler_record_packed(profiler, NULL, 0), INVALID, "null");
  REFUSED_PACKED("\x93\x01\x02\x03", "not a map");
  REFUSED_PACKED("\x83" NAME TIME, "ends inside");
  REFUSED_PACKED("\x83" NAME TIME INSTANT "\xc0", "goes on");
  REFUSED_PACKED("\x83" NAME TIME "\xa5phase\xa1i", "phase");
  REFUSED_PACKED("\x83" NAME INSTANT "\xa9timestamp\xca\x7f\xc0\0\0", "not a number");
  REFUSED_PACKED("\x84" NAME TIME "\xa5phase\xa1X\xa8" "duration\xff", "negative");
  REFUSED_PACKED("\x84" NAME TIME INSTANT "\xa8" "duration\x01", "duration");
  REFUSED_PACKED("\x84" NAME TIME INSTANT "\xa2id\x01", "key");
  REFUSED_PACKED("\x84" NAME TIME INSTANT ARGS "\x81\x01\x01", "not text");
  REFUSED_PACKED("\x84" NAME TIME INSTANT ARGS "\x81\xa1k\xd4\x01\x01", "extension");
  REFUSED_PACKED("\x84" NAME TIME INSTANT ARGS "\x81\xa1k\xa1\xff", "UTF-8");
}

static void bad_handle(kymo_profiler profiler) {
  long total;
  FAILS(record(profiler, "bad", 0, NULL), HANDLE, "closed");
  FAILS(kymo_profiler_record_packed(profiler, "", 0), HANDLE, "closed");
  FAILS(kymo_profiler_commit(profiler), HANDLE, "closed");
  FAILS(kymo_profiler_read(profiler, tally, &total), HANDLE, "closed");
  FAILS(kymo_profiler_close(profiler), HANDLE, "closed");
}

int main(void) {
  bad_handle(0);
  bad_opens();
  kymo_profiler first = open_file(1000);
  count(first, "good", 0, 1);
  bad_events(first);
  bad_records(first);
  FAILS(kymo_profiler_read(first, NULL, NULL), INVALID, "null");
  count(first, "good", 1, 2);
  OK(kymo_profiler_close(first));
  bad_handle(first);
  kymo_profiler second = open_file(1000);
  kymo_profiler others[] = {0, 1, first, second + 1, UINT64_MAX};
  for (int index = 0; index < 5; index++) bad_handle(others[index]);
  count(second, "good", 2, 3);
  return 0;
}
