// Records in its own versions of functions that the recorder calls too.
#include "common.h"
#include <sys/syscall.h>

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t);

void *malloc(size_t size) {
  kymo_instant(kymo_intern("malloc"));
  return __libc_malloc(size);
}

void *calloc(size_t items, size_t size) {
  kymo_instant(kymo_intern("calloc"));
  return __libc_calloc(items, size);
}

int mkdir(const char *path, mode_t mode) {
  kymo_instant(kymo_intern("mkdir"));
  return syscall(SYS_mkdirat, AT_FDCWD, path, mode);
}

int main(void) {
  count("step", 0, RINGFUL);
  void *volatile block = malloc(1);
  free(block);
}
