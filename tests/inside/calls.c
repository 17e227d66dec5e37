#include <pthread.h>
#include <stdlib.h>

#include "burn.h"

#define KEPT __attribute__((noinline))
static volatile long sum;

KEPT void tiny(void) { sum = sum + 1; }

KEPT int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

KEPT void slow(void) {
    for (volatile int step = 0; step < 100000; step = step + 1) {}
}

KEPT void *loop(void *count) {
    for (long call = 0; call < (long)count; call++) tiny();
    return NULL;
}

int main(int argc, char **argv) {
    void *count = (void *)(argc > 1 ? atol(argv[1]) : 100);
    pthread_t thread;
    loop(count);
    pthread_create(&thread, NULL, loop, count);
    pthread_join(thread, NULL);
    for (int call = 0; call < 30; call++) slow();
    return fibonacci(10) != 55;
}
