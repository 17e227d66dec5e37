// Makes the calls that its arguments name, `MEASUREMENT` or `ATTRIBUTE=VALUE`, and prints what comes of each. Then it
// records, and tries once more. All of it happens on a thread with the smallest stack that there is.
#define _GNU_SOURCE
#include <fenv.h>
#include <kymo.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>

static void tell(int status) { printf("%d %s\n", status, status ? kymo_last_error() : "ok"); }

static void *work(void *arguments) {
  feenableexcept(FE_ALL_EXCEPT);
  kymo_name outer = kymo_intern("outer"), inner = kymo_intern("inner loop"), size = kymo_intern("size");
  for (char **wish = arguments; *wish; wish++) {
    char *value = strchr(*wish, '=');
    tell(value ? kymo_measurement_set_n(*wish, value - *wish, value + 1, strlen(value + 1))
               : kymo_measurement_load(*wish));
  }
  kymo_arg one = kymo_integer(size, 1);
  kymo_begin(outer);
  for (int round = 0; round < 3; round++) {
    kymo_begin(inner);
    kymo_end(inner);
    kymo_begin_with(inner, &one, 1);
    kymo_end_with(inner, &one, 1);
    kymo_complete(inner, kymo_now(), 0);
    kymo_instant_with(outer, &one, 1);
  }
  kymo_end(outer);
  tell(kymo_measurement_set("on_full", "drop"));
  return NULL;
}

int main(int, char **arguments) {
  pthread_t thread;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
  return pthread_create(&thread, &attributes, work, arguments + 1) || pthread_join(thread, NULL);
}
