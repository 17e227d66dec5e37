// The first call to the runtime is the only region. What its threads write is read after it.
#include <omp.h>
#include <stdio.h>

static int numbers[2];

int main(void) {
#pragma omp parallel
  numbers[omp_get_thread_num()] = omp_get_thread_num();
  printf("%d\n", numbers[0] + numbers[1]);
}
