// The script of events that every language records: script.cpp, script.f90, script.py and rust/ say the same.
#include <kymo.h>
#include <stdio.h>
#include <stdlib.h>

static void check(int status) {
  if (status != KYMO_OK) {
    fprintf(stderr, "%s\n", kymo_last_error());
    exit(1);
  }
}

static kymo_event event(uint32_t phase, const char *name) {
  return kymo_make_event(phase, kymo_intern(name));
}

static void instant(const char *name, uint32_t scope) {
  kymo_event instant = event(KYMO_PHASE_INSTANT, name);
  instant.scope = scope;
  check(kymo_record(&instant));
}

static void with_id(uint32_t phase, const char *name, uint64_t id, const kymo_arg *args, size_t arg_count) {
  kymo_event part = event(phase, name);
  part.flags = KYMO_HAS_ID;
  part.id = id;
  part.args = args;
  part.arg_count = arg_count;
  check(kymo_record(&part));
}

static void regions(void) {
  kymo_name solve = kymo_intern("solve");
  kymo_arg args[] = {
      kymo_integer(kymo_intern("cells"), -5000000000),
      kymo_real(kymo_intern("tolerance"), 0.125),
      kymo_boolean(kymo_intern("restart"), 1),
      kymo_text(kymo_intern("method"), "Gauß–Seidel"),
  };
  check(kymo_begin_with(solve, args, 4));
  kymo_begin_text("Δt 步");
  kymo_counter(kymo_intern("residual"), 0.5);
  kymo_end_text("Δt 步");
  kymo_end(solve);
}

static void instants(void) {
  kymo_instant(kymo_intern("converged"));
  instant("checkpoint", KYMO_SCOPE_PROCESS);
  instant("epoch", KYMO_SCOPE_GLOBAL);
  kymo_pause();
  kymo_instant(kymo_intern("unseen"));
  kymo_resume();
}

static void events_with_ids(void) {
  with_id(KYMO_PHASE_ASYNC_BEGIN, "request", 1, NULL, 0);
  with_id(KYMO_PHASE_ASYNC_INSTANT, "request", 1, NULL, 0);
  with_id(KYMO_PHASE_ASYNC_END, "request", 1, NULL, 0);
  with_id(KYMO_PHASE_FLOW_BEGIN, "halo", 2, NULL, 0);
  with_id(KYMO_PHASE_FLOW_STEP, "halo", 2, NULL, 0);
  with_id(KYMO_PHASE_FLOW_END, "halo", 2, NULL, 0);
  kymo_arg level = kymo_integer(kymo_intern("level"), 4);
  with_id(KYMO_PHASE_OBJECT_CREATED, "mesh", 3, NULL, 0);
  with_id(KYMO_PHASE_OBJECT_SNAPSHOT, "mesh", 3, &level, 1);
  with_id(KYMO_PHASE_OBJECT_DESTROYED, "mesh", 3, NULL, 0);
}

static void notes(void) {
  kymo_event build = event(KYMO_PHASE_METADATA, "build");
  kymo_arg debug = kymo_boolean(kymo_intern("debug"), 0);
  build.args = &debug;
  build.arg_count = 1;
  check(kymo_record(&build));
  kymo_event ready = event(KYMO_PHASE_MARK, "ready");
  check(kymo_record(&ready));
}

static void on_a_device(void) {
  kymo_event kernel = event(KYMO_PHASE_COMPLETE, "kernel");
  kernel.flags = KYMO_HAS_TIME | KYMO_HAS_PROCESS | KYMO_HAS_THREAD;
  kernel.time_ns = 1000;
  kernel.duration_ns = 250;
  // Above the kernel's largest id, so that they are never this process's own.
  kernel.process = 5000000;
  kernel.thread = 5000001;
  check(kymo_record(&kernel));
}

int main(void) {
  check(kymo_name_process("simulation"));
  check(kymo_name_thread("driver"));
  regions();
  instants();
  events_with_ids();
  notes();
  on_a_device();
  check(kymo_flush());
}
