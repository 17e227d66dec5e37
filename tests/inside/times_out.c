/* A handler jumps out of whatever it has interrupted, a hook included. The program ends inside a function. */
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>

#include "burn.h"

static sigjmp_buf retry;
static volatile int rounds;

APART void tiny(void) { STAY(); }
APART void after(void) { STAY(); }
APART void leave(void) { exit(0); }
APART void handler(int number) { siglongjmp(retry, number); }

int main(void) {
    signal(SIGALRM, handler);
    sigsetjmp(retry, 1);
    if ((rounds = rounds + 1) <= 50) {
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 200}}, NULL);
        for (;;) tiny();
    }
    for (int call = 0; call < 150000; call++) after();
    leave();
}
