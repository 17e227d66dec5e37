/* Uses CPU time in the function that it is written in, however busy the machine is. */
#include <time.h>

static inline double cpu_seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* Each round takes a quarter of the time that is left. A thread that reads its clock often loses its core between the
 * kernel's ticks, which are when CPU timers fire. */
static inline long next_steps(double done, double used, double wanted) {
    return 50000 + (used > 0 ? (long)(done / used * (wanted - used) / 4) : 0);
}

#define BURN(seconds)                                                                                   \
    for (double start = cpu_seconds(), used = 0, done = 0; used < (seconds); used = cpu_seconds() - start) \
        for (long steps = next_steps(done, used, seconds), step = (done += steps, 0); step < steps; step++) \
            __asm__ volatile("nop; nop; nop; nop; nop; nop; nop; nop")

/* Neither inlined, merged with a twin, nor left by a jump. */
#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noinline, noipa))
#endif
#define STAY() __asm__ volatile("")
