#include "burn.h"

namespace physics {
template <typename T> struct Grid {
    APART void relax(T) { BURN(0.1); }
};
}

int main() { physics::Grid<double>().relax(1); }
