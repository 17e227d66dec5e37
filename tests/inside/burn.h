/* Uses CPU time in the function that it is written in, however busy the machine is. */
#include <sys/syscall.h>
#include <time.h>

/* A busy machine stalls a thread in this system call, so it is made here, where those samples belong. */
#ifdef __x86_64__
#define READ_CPU_CLOCK(time)                                                                                    \
    long call = SYS_clock_gettime;                                                                              \
    __asm__ volatile("syscall" : "+a"(call) : "D"((long)CLOCK_THREAD_CPUTIME_ID), "S"(time) : "rcx", "r11", "memory")
#else
#define READ_CPU_CLOCK(time) clock_gettime(CLOCK_THREAD_CPUTIME_ID, time)
#endif

#define CPU_SECONDS()                                     \
    ({                                                    \
        struct timespec used = {0, 0};                    \
        READ_CPU_CLOCK(&used);                            \
        (double)used.tv_sec + 1e-9 * (double)used.tv_nsec; \
    })

#define BURN(seconds)                                                \
    for (double end = CPU_SECONDS() + (seconds); CPU_SECONDS() < end;) \
        for (volatile int step = 0; step < 200000; step = step + 1) {}

/* Neither inlined, merged with a twin, nor left by a jump. */
#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noinline, noipa))
#endif
#define STAY() __asm__ volatile("")
