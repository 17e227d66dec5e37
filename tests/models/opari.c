#include <omp.h>
#include <stdio.h>

#include "opari.h"

int main(void) {
    int sum = 0;
    omp_lock_t lock;
    omp_init_lock(&lock);
    for (int round = 0; round < ROUNDS; round++) {
#pragma omp parallel for reduction(+ : sum) num_threads(2)
        for (int item = 0; item < 10; item++) sum += item;
    }
#pragma omp parallel num_threads(2)
    {
#pragma omp for schedule(static)
        for (int item = 0; item < 4; item++) {
#pragma omp atomic
            sum++;
        }
#pragma omp single
        {
#pragma omp task
            sum++;
#pragma omp taskwait
        }
#pragma omp critical
        sum++;
#pragma omp barrier
        omp_set_lock(&lock);
        sum++;
        omp_unset_lock(&lock);
#pragma omp master
        fflush(stdout);
    }
    printf("%d\n", sum);
}
