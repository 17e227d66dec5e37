// Records, fails to exec, records on, and becomes a second image of itself.
#include "common.h"
#include <dirent.h>

static int descriptors_into_trace(void) {
  int found = 0;
  DIR *descriptors = opendir("/proc/self/fd");
  for (struct dirent *entry; (entry = readdir(descriptors));) {
    char path[4096] = "";
    found += readlinkat(dirfd(descriptors), entry->d_name, path, sizeof path - 1) > 0 && strstr(path, "/trace/");
  }
  closedir(descriptors);
  return found;
}

int main(int count_of_arguments, char **arguments) {
  if (count_of_arguments > 1) {
    REQUIRE(descriptors_into_trace() == 0);
    count("second", 0, 10);
    return 0;
  }
  count("first", 0, RINGFUL);
  REQUIRE(execl("/no/such/program", "none", NULL) == -1 && errno == ENOENT);
  count("first", RINGFUL, RINGFUL + 10);
  REQUIRE(descriptors_into_trace() > 0);
  execl(arguments[0], arguments[0], "again", NULL);
  return 1;
}
