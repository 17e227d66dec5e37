// Records before main, and from every kind of exit handler.
#include "common.h"

static long next;

static void step(void) {
  count("step", next, next + 1);
  next++;
}

// These run before the C library's and kymo's own constructors, and after kymo's destructor.
__attribute__((used, section(".preinit_array"))) static void (*const earliest)(void) = step;
__attribute__((used, section(".fini_array.00001"))) static void (*const latest)(void) = step;

__attribute__((constructor(101))) static void construct(void) { step(); }
__attribute__((destructor(101))) static void destruct(void) { step(); }

// Streams are flushed after all destructors.
static ssize_t flush_stream(void *, const char *, size_t length) {
  count("step", next, 100);
  return length;
}

int main(void) {
  atexit(step);
  fputc('x', fopencookie(NULL, "w", (cookie_io_functions_t){.write = flush_stream}));
  step();
}
