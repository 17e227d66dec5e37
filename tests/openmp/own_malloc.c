// An allocator that counts under a critical section, as memory trackers do.
#include <stdio.h>

void *__libc_malloc(size_t size);
static volatile size_t allocated;

void *malloc(size_t size) {
#pragma omp critical(allocation)
  allocated += size;
  return __libc_malloc(size);
}

int main(void) {
#pragma omp parallel num_threads(2)
  (void)allocated;
  puts(allocated ? "counted" : "not counted");
}
