// Records arguments of every type, and of every count and length round the end of the hot path.
#include "common.h"
#include <math.h>

int main(void) {
  kymo_name types = NAME("types");
  static const char nested[] = "\x82\xa1" "a\x92\x01\xc0\xa1" "b\xcb\x3f\xf8\0\0\0\0\0\0";
  kymo_arg packed = {.key = NAME("nested"), .type = KYMO_PACKED, .text = nested, .length = sizeof nested - 1};
  OK(kymo_begin_with(types, ARGS(kymo_integer(NAME("least"), INT64_MIN), kymo_integer(NAME("most"), INT64_MAX))));
  OK(kymo_instant_with(types, ARGS(kymo_real(NAME("real"), -0.1), kymo_real(NAME("nan"), NAN),
                                   kymo_boolean(NAME("yes"), 4), kymo_boolean(NAME("no"), 0))));
  OK(kymo_instant_with(types, ARGS(kymo_text(NAME("text"), "größe \"1\"\n"), kymo_text_n(NAME("cut"), "abc", 2),
                                   kymo_text(NAME("bytes"), "\xff"))));
  OK(kymo_end_with(types, &packed, 1));

  kymo_arg numbers[12];
  for (int count = 0; count < 12; count++) {
    OK(kymo_begin_with(NAME("counts"), numbers, count));
    OK(kymo_instant_with(NAME("counts"), numbers, count));
    OK(kymo_end_with(NAME("counts"), numbers, count));
    numbers[count] = kymo_integer(kymo_intern_n(&"abcdefghijkl"[count], 1), count);
  }
  for (int length = 0; length < 130; length++) OK(kymo_instant_with(NAME("lengths"), ARGS(filler(length))));
}
