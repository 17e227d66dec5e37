// What the programs in this folder share. Most record numbered events, so that a test can tell whether each is in
// the trace once and in order.

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <kymo.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// More numbered events than a ring holds.
#define RINGFUL 50000

#define REQUIRE(condition)                                                                                             \
  ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: %s failed: %m\n", __FILE__, __LINE__, #condition), _Exit(99)))

// Records a counter with each of the values from `from` up to, but without, `to`.
static inline void count(const char *text, long from, long to) {
  kymo_name name = kymo_intern(text);
  for (long value = from; value < to; value++) kymo_counter(name, value);
}

static inline pthread_t start_thread(void *(*work)(void *), void *argument) {
  pthread_t thread;
  REQUIRE(pthread_create(&thread, NULL, work, argument) == 0);
  return thread;
}

static inline void wait_for_success(pid_t child) {
  int status;
  REQUIRE(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

// Says "ready", and waits until the test writes a byte or closes stdin.
static inline void meet_test(void) {
  char byte;
  REQUIRE(write(STDOUT_FILENO, "ready\n", 6) == 6 && read(STDIN_FILENO, &byte, 1) >= 0);
}

// A number from /proc/self/status, such as "Threads:".
static inline long own_status(const char *key) {
  char text[8192] = "";
  int file = open("/proc/self/status", O_RDONLY);
  REQUIRE(read(file, text, sizeof text - 1) > 0 && close(file) == 0);
  return atol(strstr(text, key) + strlen(key));
}

// Takes all the address space that a new limit allows, but `spared` bytes.
static inline void use_up_memory(size_t spared) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS;
  void *spare = spared ? mmap(NULL, spared, PROT_NONE, flags, -1, 0) : NULL;
  rlim_t limit = (own_status("VmSize:") + 1024) << 10;
  REQUIRE(spare != MAP_FAILED && setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit}) == 0);
  while (mmap(NULL, 1, PROT_NONE, flags, -1, 0) != MAP_FAILED) continue;
  REQUIRE(!spared || munmap(spare, spared) == 0);
}
