// Pins itself as libgomp does, fills its ring many times, and checks every thread's CPUs.
#include "common.h"
#include <dirent.h>
#include <sched.h>

int main(void) {
  cpu_set_t pinned, found;
  CPU_ZERO(&pinned);
  CPU_SET(sched_getcpu(), &pinned);
  REQUIRE(sched_setaffinity(0, sizeof pinned, &pinned) == 0);
  count("step", 0, 4 * RINGFUL);
  REQUIRE(own_status("Threads:") == 2);
  DIR *threads = opendir("/proc/self/task");
  for (struct dirent *thread; (thread = readdir(threads));)
    REQUIRE(sched_getaffinity(atoi(thread->d_name), sizeof found, &found) == 0 && CPU_EQUAL(&found, &pinned));
  closedir(threads);
}
