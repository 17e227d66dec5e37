/* Three parallel regions of two threads, each with a region that has two numbers. */

#include <kymo.h>

int main(void) {
  kymo_name row = kymo_intern("row"), step = kymo_intern("step"), share = kymo_intern("share");
  for (int turn = 0; turn < 3; turn++) {
#pragma omp parallel num_threads(2)
    {
      kymo_begin_with(row, (kymo_arg[]){kymo_integer(step, turn - 1), kymo_real(share, turn / 4.0)}, 2);
      kymo_end(row);
    }
  }
}
