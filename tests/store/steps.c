// Three regions in a row, on a clock of its own, so that the noise is the same on any machine.
// SEED picks the noise: each call is up to 20% off, and a whole run up to 2%. SLOWER is solve's growth in percent.
#include <kymo.h>
#include <stdlib.h>

static double about(double value, double noise) { return value * (1 + noise * (2 * drand48() - 1)); }

static int variable(const char *name) { return getenv(name) ? atoi(getenv(name)) : 0; }

int main(void) {
  srand48(variable("SEED"));
  const char *names[] = {"assemble", "solve", "output"};
  double lengths[] = {about(3e6, 0.02), about(5e6, 0.02) * (1 + variable("SLOWER") / 100.0), about(2e6, 0.02)};
  uint64_t now = kymo_now();
  for (int call = 0; call < 3000; call++) {
    uint64_t length = about(lengths[call % 3], 0.2);
    kymo_complete(kymo_intern(names[call % 3]), now, length);
    now += length;
  }
}
