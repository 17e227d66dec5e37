#include <pthread.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

#include "burn.h"

APART void *posix_thread(void *argument) {
    BURN(0.1);
    return argument;
}

APART int c11_thread(void *argument) {
    BURN(0.1);
    return argument ? 0 : 7;
}

APART void child(void) { BURN(0.1); }

int main(void) {
    pthread_t posix;
    thrd_t c11;
    int result;
    pthread_create(&posix, NULL, posix_thread, NULL);
    thrd_create(&c11, c11_thread, NULL);
    if (fork() == 0) child(), _exit(0);
    pthread_join(posix, NULL);
    thrd_join(c11, &result);
    wait(NULL);
    return result != 7;
}
