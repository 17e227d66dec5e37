/* Workers that start with all signals blocked, little address space, a tiny signal stack, and then a crash. */
#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "burn.h"

static void *idle(void *argument) { return pause(), argument; }

APART void *worker(void *argument) {
    static char tiny[2048];
    sigaltstack(&(stack_t){.ss_sp = tiny, .ss_size = sizeof tiny}, NULL);
    BURN(0.5);
    assert(malloc(600 << 20) && raise(SIGKILL));
    return argument;
}

int main(void) {
    sigset_t all;
    pthread_t thread;
    clearenv();
    setenv("OTHER", "1", 1);
    setrlimit(RLIMIT_AS, &(struct rlimit){1 << 30, 1 << 30});
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    for (int number = 0; number < 8; number++) pthread_create(&thread, NULL, idle, NULL);
    pthread_create(&thread, NULL, worker, NULL);
    return pthread_join(thread, NULL);
}
