#include <pthread.h>

#include "burn.h"

static void *work(void *argument) {
    BURN(0.002);
    return argument;
}

int main(void) {
    for (int number = 0; number < 400; number++) {
        pthread_t thread;
        pthread_create(&thread, NULL, work, NULL);
        pthread_join(thread, NULL);
    }
    return 0;
}
