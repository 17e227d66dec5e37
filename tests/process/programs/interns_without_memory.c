// Uses up its memory, then records as many new names as the first argument says, of the second's length.
#include "common.h"

int main(int, char **arguments) {
  long length = atol(arguments[2]);
  char *text = malloc(length + 1);
  count("step", 0, 1);
  use_up_memory(0);
  for (long index = 0; index < atol(arguments[1]); index++) {
    memset(text, 'x', length);
    text[length] = 0;
    text[sprintf(text, "%ld", index)] = ' ';
    count(text, 0, 1);
  }
  return 7;
}
