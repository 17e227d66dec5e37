/* An instrumented handler comes at any moment, also within a hook. Prints how often. */
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile long handled, calls;

__attribute__((noinline)) void handler(int number) { handled = handled + (number != 0); }
__attribute__((noinline)) void step(void) { calls = calls + 1; }
__attribute__((noinline)) void in_child(void) { calls = 0; }

int main(void) {
    signal(SIGALRM, handler);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    while (handled < 300) step();
    signal(SIGALRM, SIG_IGN);
    if (fork() == 0) return in_child(), 0;
    wait(NULL);
    printf("%ld %ld\n", handled, calls);
    return 0;
}
