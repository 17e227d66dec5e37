/* Times a tracer's loop against bare cycle-counter reads in the same threads. Prints one JSON line a thread. */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "loop.h"

enum { MAX_THREADS = 256 };

struct times {
    uint64_t wall_ns, cpu_ns;
};

struct worker {
    pthread_t thread;
    struct times counter, loop;
};

static uint64_t rounds;
static pthread_barrier_t phase;

static inline void read_counter(void) {
#if defined(__x86_64__)
    __asm__ volatile("rdtsc" ::: "rax", "rdx");
#elif defined(__aarch64__)
    __asm__ volatile("mrs x0, cntvct_el0" ::: "x0");
#else
#error "no cycle counter is known for this architecture"
#endif
}

static void counter_loop(uint64_t count) {
    for (uint64_t round = 0; round < count; round++) {
        read_counter();
        read_counter();
        read_counter();
        read_counter();
    }
}

static uint64_t now_ns(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* The barrier makes all threads run the same phase at once, and keeps them all alive until the last has recorded. */
static void add_phase(struct times *total, void (*body)(uint64_t), uint64_t count) {
    pthread_barrier_wait(&phase);
    uint64_t cpu = now_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t wall = now_ns(CLOCK_MONOTONIC);
    body(count);
    total->wall_ns += now_ns(CLOCK_MONOTONIC) - wall;
    total->cpu_ns += now_ns(CLOCK_THREAD_CPUTIME_ID) - cpu;
}

static void *work(void *argument) {
    struct worker *worker = argument;
    /* Tracers set a thread up at its first event, which is no cost per event. */
    loop_record(1);
    /* The baseline surrounds the loop to cancel drift. Finer slices would give a flusher free time to catch up. */
    add_phase(&worker->counter, counter_loop, rounds / 2);
    add_phase(&worker->loop, loop_record, rounds);
    add_phase(&worker->counter, counter_loop, rounds - rounds / 2);
    return NULL;
}

int main(int argc, char **argv) {
    static struct worker workers[MAX_THREADS];
    int threads = argc == 3 ? atoi(argv[2]) : 0;
    if (threads < 1 || threads > MAX_THREADS) {
        fprintf(stderr, "usage: %s EVENTS THREADS\n", argv[0]);
        return 2;
    }
    rounds = strtoull(argv[1], NULL, 10) / EVENTS_PER_ROUND / (uint64_t)threads;

    loop_prepare();
    pthread_barrier_init(&phase, NULL, (unsigned)threads);
    for (int i = 1; i < threads; i++) {
        if (pthread_create(&workers[i].thread, NULL, work, &workers[i]) != 0) {
            fprintf(stderr, "cannot start thread %d\n", i);
            return 1;
        }
    }
    work(&workers[0]);
    for (int i = 1; i < threads; i++) {
        pthread_join(workers[i].thread, NULL);
    }

    for (const struct worker *worker = workers; worker < workers + threads; worker++) {
        printf("{\"timed_events\": %" PRIu64 ", \"all_events\": %" PRIu64 ", \"wall_ns\": %" PRIu64
               ", \"cpu_ns\": %" PRIu64 ", \"counter_cpu_ns\": %" PRIu64 "}\n",
               rounds * EVENTS_PER_ROUND, (rounds + 1) * EVENTS_PER_ROUND, worker->loop.wall_ns, worker->loop.cpu_ns,
               worker->counter.cpu_ns);
    }
    return 0;
}
