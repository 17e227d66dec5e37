// One rank polls for a message that it sends only afterwards. The argument says what else happens in the loop.
#include "common.h"
#include <kymo.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

static MPI_Request request;
static kymo_name tick;
static volatile sig_atomic_t ticks;

static void test(void) {
    int flag;
    MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
    CHECK(!flag);
}

static void poll_in_every_way(void) {
    int flag, index, done;
    MPI_Message message;
    test();
    MPI_Comm_rank(WORLD, &rank);
    MPI_Iprobe(0, 2, WORLD, &flag, MPI_STATUS_IGNORE);
    MPI_Improbe(0, 2, WORLD, &flag, &message, MPI_STATUS_IGNORE);
    MPI_Testany(1, &request, &index, &flag, MPI_STATUS_IGNORE);
    MPI_Testsome(1, &request, &done, &index, MPI_STATUSES_IGNORE);
}

static void *probe_and_end(void *nothing) {
    for (int round = 0, flag; round < 10000; round++) MPI_Iprobe(0, 2, WORLD, &flag, MPI_STATUS_IGNORE);
    return nothing;
}

static void work(uint64_t ns) {
    for (uint64_t until = kymo_now() + ns; kymo_now() < until;) {
    }
}

static void on_alarm(__attribute__((unused)) int signal) {
    kymo_instant(tick);
    ticks++;
}

int main(__attribute__((unused)) int count, char **words) {
    int flag = 0;
    start_with(MPI_THREAD_MULTIPLE);
    request = post_receive(0, 0, 1);
    kymo_name loop = kymo_intern("loop"), step = kymo_intern("step");
    tick = kymo_intern("tick");
    kymo_begin(loop);
    if (!strcmp(words[1], "nothing")) {
        for (int round = 0; round < 1000000; round++) test();
    } else if (!strcmp(words[1], "others")) {
        for (int round = 0; round < 20000; round++) poll_in_every_way();
    } else if (!strcmp(words[1], "work")) {
        for (int round = 0; round < 10000; round++) test(), work(10000);
    } else if (!strcmp(words[1], "regions")) {
        for (int round = 0; round < 1000; round++) test(), test(), kymo_begin(step), test(), kymo_end(step);
    } else if (!strcmp(words[1], "signals")) {
        signal(SIGALRM, on_alarm);
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
        for (int round = 0; round < 100000; round++) poll_in_every_way();
        signal(SIGALRM, SIG_IGN);
        printf("%d\n", ticks);
    } else if (!strcmp(words[1], "threads")) {
        pthread_t threads[3];
        for (int i = 0; i < 3; i++) CHECK(pthread_create(&threads[i], NULL, probe_and_end, NULL) == 0);
        for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
    } else if (!strcmp(words[1], "exit")) {
        for (int round = 0; round < 10000; round++) test();
        exit(3);
    } else if (!strcmp(words[1], "death")) {
        for (int round = 0; round < 300000; round++) test();
        raise(SIGKILL);
    } else if (!strcmp(words[1], "later death")) {
        test();
        sleep(2);
        raise(SIGKILL);
    }
    kymo_end(loop);
    test();
    send_bytes(10, 0, 1);
    while (!flag) MPI_Testall(1, &request, &flag, MPI_STATUSES_IGNORE);
    return MPI_Finalize();
}
