// Prints what explicit profilers give back.
#include <cstdio>
#include <kymo.hpp>
#include <stdexcept>
#include <string>

using kymo::Event;
using kymo::Phase;

static void print(const kymo_event &event) {
  std::printf("%c %s", static_cast<char>(event.phase), kymo_name_text(event.name, nullptr));
  for (const kymo_arg *arg = event.args; arg != event.args + event.arg_count; arg++) {
    std::printf(" %s=%s", kymo_name_text(arg->key, nullptr), std::string(arg->text, arg->length).c_str());
  }
  std::printf("\n");
}

int main() {
  {
    kymo::Profiler first(std::string("events.msgpack"));
    first.record(Event(Phase::Complete, "load").time_ns(1000).duration_ns(500).process_name("node").thread(7),
                 {KYMO_ARG("file", "mesh.h5")});
    kymo::Profiler moved(std::move(first));
    moved.record(Event(Phase::Instant, "done").time_ns(2000).process_name("node").thread(7));
    std::printf("moved from: %d\n", first.commit());
  }
  kymo_profiler_options options = kymo::Profiler::default_options();
  options.commit_on_close = 0;
  kymo::Profiler second("events.msgpack", options);
  second.record(Event(Phase::Instant, "uncommitted"));
  std::printf("read: %d\n", second.read(print));
  try {
    second.read([](const kymo_event &) { throw std::runtime_error("on purpose"); });
  } catch (const std::exception &error) {
    std::printf("caught: %s\n", error.what());
  }
  std::printf("negative duration: %d\n", second.record(Event(Phase::Complete, "bad").duration_ns(-1)));
  std::printf("close: %d\n", second.close());
  std::printf("close again: %d\n", second.close());
  std::printf("null path: %d\n", kymo::Profiler(nullptr).status());
}
