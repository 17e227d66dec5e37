/* Works between calls that a signal would cut short, and uses the signals that samplers take. */
#define _GNU_SOURCE
#include <assert.h>
#include <poll.h>
#include <signal.h>
#include <sys/time.h>

#include "burn.h"

static volatile sig_atomic_t counts[NSIG];

static void count(int number) { counts[number]++; }

APART void work(double seconds) { BURN(seconds); }

int main(void) {
    struct sigaction before;
    assert(sigaction(SIGURG, NULL, &before) == 0 && before.sa_handler == SIG_DFL);
    assert(signal(SIGURG, count) == SIG_DFL && signal(SIGPROF, count) == SIG_DFL);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 10000}, {0, 10000}}, NULL);
    while (counts[SIGPROF] < 3) work(0.05);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
    raise(SIGURG);
    for (int round = 0; round < 200; round++) {
        work(0.0003);
        assert(poll(NULL, 0, 1) == 0 && nanosleep(&(struct timespec){0, 1000}, NULL) == 0);
    }
    assert(counts[SIGPROF] > 0 && counts[SIGURG] == 1);

    signal(SIGURG, SIG_DFL);
    sigset_t all, none;
    sigfillset(&all), sigemptyset(&none);
    sigprocmask(SIG_BLOCK, &all, NULL);
    work(0.02);
    assert(sigtimedwait(&all, NULL, &(struct timespec){0, 0}) == -1);
    assert(ppoll(NULL, 0, &(struct timespec){0, 1000}, &none) == 0);
    return 0;
}
