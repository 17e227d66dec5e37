// The events of script.c.
#include <cstdio>
#include <cstdlib>
#include <kymo.hpp>
#include <string>

using kymo::Event;
using kymo::Phase;

static void check(int status) {
  if (status != KYMO_OK) {
    std::fprintf(stderr, "%s\n", kymo_last_error());
    std::exit(1);
  }
}

static void regions() {
  KYMO_SCOPE("solve", KYMO_ARG("cells", -5000000000), KYMO_ARG("tolerance", 0.125), KYMO_ARG("restart", true),
             KYMO_ARG("method", std::string("Gauß–") + "Seidel"));
  kymo::Scope step(std::string("Δt 步"));
  kymo::counter("residual", 0.5);
}

static void instants() {
  kymo::instant(KYMO_NAME("converged"));
  check(kymo::record(Event(Phase::Instant, "checkpoint").scope(kymo::InstantScope::Process)));
  check(kymo::record(Event(Phase::Instant, "epoch").scope(kymo::InstantScope::Global)));
  kymo_pause();
  kymo::instant("unseen");
  kymo_resume();
}

static void events_with_ids() {
  for (Phase phase : {Phase::AsyncBegin, Phase::AsyncInstant, Phase::AsyncEnd}) {
    check(kymo::record(Event(phase, "request").id(1)));
  }
  for (Phase phase : {Phase::FlowBegin, Phase::FlowStep, Phase::FlowEnd}) {
    check(kymo::record(Event(phase, "halo").id(2)));
  }
  check(kymo::record(Event(Phase::ObjectCreated, "mesh").id(3)));
  check(kymo::record(Event(Phase::ObjectSnapshot, "mesh").id(3), {kymo::arg("level", 4)}));
  check(kymo::record(Event(Phase::ObjectDestroyed, "mesh").id(3)));
}

int main() {
  check(kymo::name_process("simulation"));
  check(kymo::name_thread("driver"));
  regions();
  instants();
  events_with_ids();
  check(kymo::record(Event(Phase::Metadata, "build"), {KYMO_ARG("debug", false)}));
  check(kymo::record(Event(Phase::Mark, "ready")));
  check(kymo::record(Event(Phase::Complete, "kernel").time_ns(1000).duration_ns(250).process(5000000).thread(5000001)));
  check(kymo_flush());
}
