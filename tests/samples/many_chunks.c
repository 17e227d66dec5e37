/* Records 6 rounds of 400 numbered regions inside "all". Each round has a flush, and so a chunk of its own. */

#include <kymo.h>
#include <stdio.h>

int main(void) {
  kymo_name all = kymo_intern("all"), number = kymo_intern("number");
  kymo_begin(all);
  for (int i = 0; i < 6 * 400; i++) {
    char text[32];
    snprintf(text, sizeof text, "region %d", i % 200);
    kymo_name region = kymo_intern(text);
    kymo_begin(region);
    kymo_counter(number, i);
    kymo_end(region);
    if (i % 400 == 399 && kymo_flush() != KYMO_OK) {
      return 1;
    }
  }
  kymo_end(all);
  return 0;
}
