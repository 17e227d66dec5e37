/* Two threads that each need a core for a third of a second. */
#include <kymo.h>
#include <pthread.h>
#include <time.h>

static void *spin(void *unused) {
    kymo_name name = kymo_intern("spin");
    kymo_begin(name);
    for (struct timespec used = {0}; used.tv_nsec < 300000000;) clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    kymo_end(name);
    return unused;
}

int main(void) {
    pthread_t other;
    return pthread_create(&other, NULL, spin, NULL) || spin(NULL) || pthread_join(other, NULL);
}
