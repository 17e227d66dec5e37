// appends NAME COUNT THRESHOLD: once stdin ends, records events of many sizes. The file NAME, of 8 bytes, always
// holds how many of them have been accepted.

#include "common.h"

int main(int argc, char **argv) {
  REQUIRE(argc == 4);
  volatile long *accepted = mmap(NULL, 8, PROT_READ | PROT_WRITE, MAP_SHARED, open(argv[1], O_RDWR), 0);
  REQUIRE(accepted != MAP_FAILED);
  char padding[301] = "";
  memset(padding, 'x', 300);
  kymo_profiler profiler = open_file(atol(argv[3]));
  REQUIRE(write(STDOUT_FILENO, "ready\n", 6) == 6 && getchar() == EOF);
  for (long number = 0; number < atol(argv[2]); *accepted = ++number) {
    OK(record(profiler, argv[1], number, padding + number * 37 % 300));
  }
  OK(kymo_profiler_close(profiler));
  return 0;
}
