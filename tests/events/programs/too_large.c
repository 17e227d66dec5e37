// Records the largest events that fit, and a begin, an instant and an end that do not.
#include "common.h"

// Beside the text, a begin has a field for its name, and two for the argument.
#define LARGEST ((4096 - 3) * 8)

int main(void) {
  kymo_name solve = NAME("solve");
  REQUIRE(kymo_instant_with(solve, ARGS(filler(LARGEST))) == KYMO_ERROR_TOO_LARGE);
  puts(kymo_last_error());
  kymo_begin(solve);
  REQUIRE(kymo_begin_with(solve, ARGS(filler(LARGEST + 1))) == KYMO_ERROR_TOO_LARGE);
  kymo_end(solve);
  kymo_begin_text("inner");
  REQUIRE(kymo_end_with(NAME("inner"), ARGS(filler(LARGEST + 1))) == KYMO_ERROR_TOO_LARGE);
  for (int round = 0; round < 100; round++) {
    OK(kymo_begin_with(NAME("largest"), ARGS(filler(LARGEST))));
    kymo_end_text("largest");
  }
  kymo_end(solve);
}
