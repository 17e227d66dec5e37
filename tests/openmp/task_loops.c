// A task loop outside any parallel region, and one inside.
static volatile int touched;

int main(void) {
#pragma omp taskloop num_tasks(3) // outside
  for (int i = 0; i < 6; i++) touched = i;
#pragma omp parallel num_threads(2)
  {
#pragma omp taskloop num_tasks(4) // inside
    for (int i = 0; i < 8; i++) touched = i;
  }
}
