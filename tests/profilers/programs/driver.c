// Obeys the commands on stdin, and answers each with a line: the status, the count of events read, and any message.
//
//   open PATH [OPTION=VALUE]...    record NAME FROM TO [PADDING]    commit    read    close
//   use INDEX (of the opens so far)    chdir PATH    limit BYTES    kill    exec

#include "common.h"

static kymo_profiler profilers[16];
static int opened, current;

static char *word(void) { return strtok(NULL, " =\n"); }

static int open_with_options(void) {
  kymo_profiler_options options;
  kymo_profiler_default_options(&options);
  const char *path = word();
  for (const char *option; (option = word());) {
    double value = atof(word());
    if (!strcmp(option, "commit_threshold")) options.commit_threshold = value;
    else if (!strcmp(option, "remove_old_output_file")) options.remove_old_output_file = value;
    else if (!strcmp(option, "commit_on_close")) options.commit_on_close = value;
    else if (!strcmp(option, "lock_timeout")) options.lock_timeout = value;
    else if (!strcmp(option, "default_byte_size")) options.default_byte_size = value;
    else if (!strcmp(option, "flush")) options.flush = value;
    else abort();
  }
  current = opened++;
  return kymo_profiler_open(path, &options, &profilers[current]);
}

static int record_range(void) {
  const char *name = word();
  long from = atol(word()), to = atol(word());
  const char *length = word();
  char *padding = length ? memset(calloc(atol(length) + 1, 1), 'x', atol(length)) : NULL;
  int status = KYMO_OK;
  for (long number = from; number < to && status == KYMO_OK; number++) {
    status = record(profilers[current], name, number, padding);
  }
  free(padding);
  return status;
}

static int obey(const char *command, long *total) {
  if (!strcmp(command, "open")) return open_with_options();
  if (!strcmp(command, "record")) return record_range();
  if (!strcmp(command, "commit")) return kymo_profiler_commit(profilers[current]);
  if (!strcmp(command, "read")) return kymo_profiler_read(profilers[current], tally, total);
  if (!strcmp(command, "close")) return kymo_profiler_close(profilers[current]);
  if (!strcmp(command, "chdir")) return chdir(word());
  if (!strcmp(command, "limit")) return setrlimit(RLIMIT_FSIZE, &(struct rlimit){atol(word()), RLIM_INFINITY});
  if (!strcmp(command, "kill")) return raise(SIGKILL);
  if (!strcmp(command, "exec")) return puts("0 0 "), fflush(stdout), execl("/proc/self/exe", "driver", NULL);
  REQUIRE(!strcmp(command, "use"));
  current = atoi(word());
  return KYMO_OK;
}

int main(void) {
  char line[4096];
  // Unbuffered, so that an exec loses no command.
  setvbuf(stdin, NULL, _IONBF, 0);
  setvbuf(stdout, NULL, _IOLBF, 0);
  puts("ready");
  while (fgets(line, sizeof line, stdin)) {
    long total = 0;
    errno = EDOM;
    int status = obey(strtok(line, " \n"), &total);
    REQUIRE(errno == EDOM);
    printf("%d %ld %s\n", status, total, status ? kymo_last_error() : "");
  }
  return 0;
}
