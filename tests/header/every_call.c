// Calls every function of kymo.h, as C and as C++. Its variables have no other use, so that a disabled call that
// ignored them would draw a warning.

#include <kymo.h>
// A second time, for the include guard.
#include <kymo.h>

#include <inttypes.h>
#include <stdio.h>

static void record_by_text(void) {
    size_t length = 0;
    const char *text = kymo_name_text(kymo_intern_at("solve", __FILE__, __LINE__), &length);

    kymo_intern_at_n(text, length, "a.c", 3, 1);
    kymo_begin_text(text);
    kymo_begin_text_n(text, length);
    kymo_end_text_n(text, length);
    kymo_end_text(text);
    kymo_name_thread(text);
    kymo_name_thread_n(text, length);
    kymo_name_process(text);
    kymo_name_process_n(text, length);
}

static void record_with_arguments(kymo_name name) {
    kymo_arg args[] = {kymo_integer(name, 1), kymo_real(name, 0.5), kymo_boolean(name, 1), kymo_text(name, "a"),
                       kymo_text_n(name, "ab", 1)};
    kymo_event event = kymo_make_event(KYMO_PHASE_MARK, name);

    kymo_begin_with(name, args, 5);
    kymo_instant_with(name, args, 5);
    kymo_end_with(name, args, 5);
    kymo_record(&event);
    fputs(kymo_last_error(), stdout);
}

static void choose_measurement(void) {
    kymo_measurement_load("manual");
    kymo_measurement_load_n("manual", 6);
    kymo_measurement_set("on_full", "drop");
    kymo_measurement_set_n("on_full", 7, "wait", 4);
}

static void use_profilers(kymo_name name) {
    kymo_event event = kymo_make_event(KYMO_PHASE_MARK, name);
    kymo_database database = {sizeof(kymo_database), NULL, NULL, NULL, NULL, NULL};
    kymo_profiler_options options;
    kymo_profiler profiler;

    kymo_profiler_default_options(&options);
    kymo_profiler_open_database(&database, &profiler);
    kymo_profiler_open_n("a.msgpack", 9, NULL, &profiler);
    kymo_profiler_open("a.msgpack", &options, &profiler);
    kymo_profiler_record(profiler, &event);
    kymo_profiler_record_packed(profiler, "", 0);
    kymo_profiler_commit(profiler);
    kymo_profiler_read(profiler, NULL, NULL);
    kymo_profiler_read_packed(profiler, NULL, NULL);
    kymo_profiler_close(profiler);
}

int main(void) {
    kymo_name solve = kymo_intern("solve");
    uint64_t start_ns = kymo_now();
    double residual = 0.5;

    choose_measurement();
    kymo_begin(solve);
    kymo_instant(solve);
    kymo_counter(solve, residual);
    kymo_end(solve);
    kymo_complete(solve, start_ns, kymo_now() - start_ns);
    record_by_text();
    record_with_arguments(solve);
    use_profilers(solve);
    kymo_pause();
    kymo_resume();
    kymo_flush();

    printf("%" PRIu32 " %" PRIu32 " %" PRIu64 " %d\n",
           kymo_intern("a"), kymo_intern_n("ab", 1), kymo_now(), kymo_flush());
    return 0;
}
