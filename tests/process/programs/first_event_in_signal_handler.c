// All of its events come from a handler that has interrupted the allocator.
#include "common.h"

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t);
static volatile int allocator_is_locked;

void *malloc(size_t size) {
  if (allocator_is_locked) _exit(98);
  return __libc_malloc(size);
}

void *calloc(size_t items, size_t size) {
  if (allocator_is_locked) _exit(98);
  return __libc_calloc(items, size);
}

static void handle(int) { count("step", 0, RINGFUL); }

int main(void) {
  signal(SIGUSR1, handle);
  allocator_is_locked = 1;
  raise(SIGUSR1);
  allocator_is_locked = 0;
}
