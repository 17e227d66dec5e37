// What the programs in this folder share, beside the helpers of the process tests.

#include "../../process/programs/common.h"

#define NAME(text) kymo_intern(text)
#define OK(call) REQUIRE((call) == KYMO_OK)
// Expands to an array of arguments and its length.
#define ARGS(...) (kymo_arg[]){__VA_ARGS__}, sizeof((kymo_arg[]){__VA_ARGS__}) / sizeof(kymo_arg)
#define EVENT(...) (&(kymo_event){.size = sizeof(kymo_event), __VA_ARGS__})

// Text whose length decides which way an event takes: the hot path, the slow one, or none.
static inline kymo_arg filler(size_t length) {
  static char text[40000];
  if (!text[sizeof text - 1]) memset(text, 'x', sizeof text);
  return kymo_text_n(NAME("filler"), text, length);
}
