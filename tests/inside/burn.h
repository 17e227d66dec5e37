/* Uses CPU time in the function that it is written in, however busy the machine is. */
#include <time.h>

static inline double cpu_seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

#define BURN(seconds)                                                \
    for (double end = cpu_seconds() + (seconds); cpu_seconds() < end;) \
        for (volatile int step = 0; step < 200000; step = step + 1) {}

/* Neither inlined, merged with a twin, nor left by a jump. */
#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noinline, noipa))
#endif
#define STAY() __asm__ volatile("")
