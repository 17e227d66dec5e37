// For `kymo run` with every probe that looks inside a process.
#include <fcntl.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

void *volatile block;

void tiny(void) {}

void work(void) {
  while (clock() < CLOCKS_PER_SEC / 20)
    for (volatile int step = 0; step < 200000; step++) {
    }
}

int main(void) {
  for (int call = 0; call < 10; call++) tiny();
  work();
  free(malloc(1));
  int file = open("/dev/null", O_WRONLY);
  block = malloc(1234);
  return write(file, "hello", 5) != 5;
}
