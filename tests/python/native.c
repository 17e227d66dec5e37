// A library of the program's own, with a copy of libkymo that is not the wheel's.
#include <kymo.h>

void work(void) {
  kymo_name name = kymo_intern("native");
  kymo_begin(name);
  kymo_end(name);
}
