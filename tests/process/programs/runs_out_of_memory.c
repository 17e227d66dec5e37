// Records as many events as the first argument says, takes all the address space but as many KiB as the second
// says, and records as many more as the third. A fourth makes it intern that many names first.
#include "common.h"
#include <sys/mman.h>
#include <sys/resource.h>

static void *take(size_t bytes) { return mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }

int main(int argument_count, char **arguments) {
  long before = atol(arguments[1]), spared = atol(arguments[2]) << 10, after = atol(arguments[3]);
  for (long index = 0; argument_count > 4 && index < atol(arguments[4]); index++) {
    char text[32];
    snprintf(text, sizeof text, "name %ld", index);
    kymo_intern(text);
  }
  // This stays in the buffer, where an abort would lose it.
  puts("result");
  if (before) count("step", 0, before);

  void *spare = spared ? take(spared) : NULL;
  rlim_t limit = (own_status("VmSize:") + 1024) << 10;
  REQUIRE(spare != MAP_FAILED && setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit}) == 0);
  while (take(1) != MAP_FAILED) continue;
  REQUIRE(!spared || munmap(spare, spared) == 0);

  if (after) count("step", before, before + after);
  return 7;
}
