// Tasks and regions whose data the runtime copies, aligns, or reads and writes itself.
#include <omp.h>

#include <cstdint>
#include <cstdio>
#include <string>

namespace physics {
struct alignas(64) Aligned {
  int value;
};

template <typename Number> Number spawn(Number start) {
  Number sum = start, looped = 0, reduced = 0;
  int order = 0;
#pragma omp parallel num_threads(2) reduction(task, + : reduced)
#pragma omp single
  {
    std::string text(100, 'x');
    Aligned aligned{7};
#pragma omp task firstprivate(text, aligned) shared(sum) priority(1)
    {
      volatile auto address = reinterpret_cast<std::uintptr_t>(&aligned);
      sum += text.size() + aligned.value + address % alignof(Aligned);
    }
#pragma omp task in_reduction(+ : reduced)
    reduced += 5;
#pragma omp taskloop num_tasks(4) reduction(+ : looped)
    for (int i = 0; i < 100; i++) looped += i;
    omp_event_handle_t event;
#pragma omp task detach(event) depend(out : order) shared(order)
    {
      order = 1;
      omp_fulfill_event(event);
    }
#pragma omp task depend(inout : order) shared(order) if (0)
    order *= 3;
  }
  return sum + looped + reduced + order;
}
} // namespace physics

int main() { std::printf("%ld\n", physics::spawn(1000L)); }
