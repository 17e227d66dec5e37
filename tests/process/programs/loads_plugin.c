// Does not link kymo. It loads and unloads a plug-in that does, on a thread that outlives both.
#include "common.h"
#include <dlfcn.h>

static void *use_twice(void *path) {
  for (long round = 0; round < 2; round++) {
    void *plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    REQUIRE(plugin);
    void (*work)(long, long) = dlsym(plugin, "work");
    work(round * RINGFUL, (round + 1) * RINGFUL);
    REQUIRE(dlclose(plugin) == 0);
  }
  return NULL;
}

int main(int, char **arguments) { pthread_join(start_thread(use_twice, arguments[1]), NULL); }
