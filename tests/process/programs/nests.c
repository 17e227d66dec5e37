// Goes through as many pairs of nested regions as its argument says. It prints what kymo_flush returns.
#include "common.h"

int main(int, char **arguments) {
  kymo_name all = kymo_intern("all"), outer = kymo_intern("outer"), inner = kymo_intern("inner");
  kymo_begin(all);
  for (long round = atol(arguments[1]); round > 0; round--) {
    kymo_begin(outer);
    kymo_begin(inner);
    kymo_end(inner);
    kymo_end(outer);
  }
  kymo_end(all);
  printf("%d\n", kymo_flush());
  return 7;
}
