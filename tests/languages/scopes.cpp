// Every way to open a region in C++.
#include <cstdio>
#include <kymo.hpp>
#include <limits>
#include <stdexcept>
#include <string>

namespace {

constexpr const char *SHARED_NAME = "constant";
enum class Colour : char { Red = 3 };

int *hidden() {
  KYMO_FUNCTION();
  return nullptr;
}

}  // namespace

namespace mesh {

template <class Cell>
struct Grid {
  Grid() { KYMO_FUNCTION(); }
  const std::pair<Cell, int> *refine(Cell levels) const {
    KYMO_FUNCTION(KYMO_ARG("levels", levels));
    return nullptr;
  }
};

}  // namespace mesh

static void several() {
  KYMO_SCOPE("first"); KYMO_SCOPE("second");
  KYMO_SCOPE(SHARED_NAME);
}

static void fail() {
  KYMO_SCOPE("thrown through");
  throw std::runtime_error("on purpose");
}

static void types(const std::string &text) {
  KYMO_SCOPE("types", KYMO_ARG("short", short(-2)), KYMO_ARG("size", text.size()), KYMO_ARG("float", 1.5f),
             KYMO_ARG("huge", std::numeric_limits<uint64_t>::max()), KYMO_ARG("enum", Colour::Red),
             KYMO_ARG("pointer", text.c_str()), KYMO_ARG("string", text), KYMO_ARG("empty", std::string()),
             kymo::arg(text, false));
}

int main() {
  hidden();
  mesh::Grid<int>().refine(2);
  several();
  try {
    fail();
  } catch (const std::exception &) {
    kymo::instant("caught");
  }
  for (char name[] = "task 0"; name[5] < '2'; name[5]++) {
    kymo::Scope task(name);
  }
  types("text");
  int evaluated = 0;
  {
    KYMO_SCOPE("refused argument", KYMO_ARG("null", (evaluated++, static_cast<const char *>(nullptr))), kymo_arg());
  }
  std::printf("%d\n", evaluated);
}
