// Breaks the nesting of its regions in every way.
#include "common.h"
#include <setjmp.h>

static void *end_elsewhere(void *) {
  kymo_end(kymo_intern("ended elsewhere"));
  return NULL;
}

int main(void) {
  static jmp_buf out;
  for (int round = 0; round < 100; round++) kymo_end(kymo_intern("never begun"));

  kymo_begin(kymo_intern("crossed first"));
  kymo_begin(kymo_intern("crossed second"));
  kymo_end(kymo_intern("crossed first"));
  kymo_end(kymo_intern("crossed second"));

  kymo_begin(kymo_intern("catches"));
  if (!setjmp(out)) {
    kymo_begin(kymo_intern("jumped out of"));
    longjmp(out, 1);
  }
  kymo_end(kymo_intern("catches"));

  kymo_begin(kymo_intern("ended elsewhere"));
  pthread_join(start_thread(end_elsewhere, NULL), NULL);
  kymo_begin(kymo_intern("never ended"));
}
