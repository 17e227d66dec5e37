// Regions that the reader has to repair, on two threads, and enough events for several chunks.
#include <kymo.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>

static void *leave_open(void *unused) {
    kymo_begin(kymo_intern("left open"));
    return unused;
}

int main(int count, char **words) {
    const char *ending = words[count - 1];
    kymo_name outer = kymo_intern("outer"), inner = kymo_intern("inner"), tick = kymo_intern("tick");
    kymo_begin(kymo_intern("main"));
    kymo_begin(outer);
    kymo_begin(inner);
    uint64_t start = kymo_now();
    kymo_end(outer);
    kymo_end(inner);
    kymo_complete(kymo_intern("overlap"), start, kymo_now() - start);
    pthread_t thread;
    pthread_create(&thread, NULL, leave_open, NULL);
    pthread_join(thread, NULL);
    for (int round = 0; round < (strcmp(ending, "flood") ? 16000 : 300000); round++) {
        kymo_begin(tick);
        kymo_end(tick);
    }
    return strcmp(ending, "kill") ? 0 : raise(SIGKILL);
}
