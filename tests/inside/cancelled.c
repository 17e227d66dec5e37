/* Cancels threads at any moment, also while a sample is being taken. */
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

static void *reads(void *is_asynchronous) {
    static int file = -1;
    char letter;
    if (file < 0) file = open("/dev/zero", O_RDONLY);
    if (is_asynchronous) pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    while (is_asynchronous || read(file, &letter, 1)) {}
    return NULL;
}

int main(void) {
    for (long round = 0; round < 400; round++) {
        pthread_t thread;
        pthread_create(&thread, NULL, reads, (void *)(round % 2));
        usleep(300 + round % 50 * 20);
        pthread_cancel(thread);
        pthread_join(thread, NULL);
    }
    return 0;
}
