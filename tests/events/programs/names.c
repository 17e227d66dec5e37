// Records by text from one buffer that keeps changing, and gives names locations before and after the first event.
#include "common.h"

int main(void) {
  kymo_name early = kymo_intern_at("early", "first.c", 1);
  REQUIRE(kymo_intern_at("early", "second.c", 2) == early && NAME("early") == early);
  kymo_instant(early);
  kymo_name late = NAME("late");
  REQUIRE(kymo_intern_at_n("lately", 4, "late.cpp", 6, 3) == late);
  kymo_instant(late);
  kymo_instant(kymo_intern_at("nowhere", NULL, 4));

  char buffer[32];
  for (int number = 0; number < 5000; number++) {
    int length = sprintf(buffer, "region %04d", number);
    kymo_begin_text(buffer);
    size_t found;
    REQUIRE(strcmp(kymo_name_text(NAME(buffer), &found), buffer) == 0 && found == (size_t)length);
    strcat(buffer, "ignored");
    kymo_end_text_n(buffer, length);
  }
  size_t length = 1;
  REQUIRE(!kymo_name_text(0, NULL) && !kymo_name_text(1000000, NULL) && !kymo_name_text(-1, &length) && length == 0);
  kymo_begin_text(NULL);
  kymo_end_text_n("negative", -1);

  pid_t child = fork();
  if (child == 0) {
    OK(kymo_instant_with(early, ARGS(kymo_text(late, "in the child"))));
    kymo_instant(late);
    exit(0);
  }
  wait_for_success(child);
}
