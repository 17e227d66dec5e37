#include <stdio.h>

int main(void) {
    static double cells[1000];
    double sum = 0;
#pragma acc data copy(cells)
    {
        for (int step = 0; step < 7; step++) {
#pragma acc parallel loop
            for (int cell = 0; cell < 1000; cell++) cells[cell] += cell;
        }
#pragma acc update self(cells)
    }
#pragma acc enter data copyin(cells)
#pragma acc kernels copy(sum)
    for (int cell = 0; cell < 1000; cell++) sum += cells[cell];
#pragma acc exit data delete(cells)
    printf("%g\n", sum);
}
