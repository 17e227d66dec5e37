/* Writes a .prv of about the given size to stdout: a halo exchange as Extrae records it, with counters and callers. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { RANKS = 16, MOMENTS = 8, BYTES_PER_STEP = 23000, SLOT_NS = 4000 };

/* MPI_Irecv, MPI_Isend, MPI_Waitall and MPI_Allreduce: event type, value and state. */
static const int calls[MOMENTS / 2][3] = {{50000001, 4, 11}, {50000001, 3, 10}, {50000001, 6, 8}, {50000002, 10, 13}};
static const int counters[] = {42000050, 42000059, 42000000, 42000002, 42000008, 42000055, 42000046, 42001047};

static uint64_t scatter(uint64_t number) { return (number * 0x9e3779b97f4a7c15u) >> 33; }

/* Even moments are entries and odd ones exits. Each rank has a slot of its own, which keeps the file in time order. */
static uint64_t time_of(uint64_t moment, int rank) {
    uint64_t slot = moment * RANKS + (uint64_t)rank;
    return slot * SLOT_NS + scatter(slot) % SLOT_NS;
}

static void write_moment(uint64_t moment, int rank) {
    const int *call = calls[moment % MOMENTS / 2], task = rank + 1, is_entry = moment % 2 == 0;
    uint64_t time = time_of(moment, rank);
    printf("1:%d:1:%d:1:%" PRIu64 ":%" PRIu64 ":%d\n", task, task, time, time_of(moment + 1, rank), is_entry ? call[2] : 1);
    printf("2:%d:1:%d:1:%" PRIu64 ":%d:%d", task, task, time, call[0], is_entry ? call[1] : 0);
    if (is_entry && call[0] == 50000002) printf(":50100001:8:50100002:8:50100004:1");
    for (int counter = 0; counter < 8; counter++) {
        printf(":%d:%" PRIu64, counters[counter], scatter(time + (uint64_t)counter) % (counter < 2 ? 1000000 : 3000));
    }
    puts(is_entry ? ":70000001:6:80000001:55:70000002:4:80000002:64" : "");
    if (moment % MOMENTS == 3) {
        int peer = (rank + 1) % RANKS;
        printf("3:%d:1:%d:1:%" PRIu64 ":%" PRIu64 ":%d:1:%d:1:%" PRIu64 ":%" PRIu64 ":40960:7\n", task, task,
               time_of(moment - 1, rank), time, peer + 1, peer + 1, time_of(moment - 2, peer), time_of(moment + 2, peer));
    }
}

int main(int count, char **arguments) {
    if (count != 2) return 2;
    uint64_t moments = (strtoull(arguments[1], NULL, 10) / BYTES_PER_STEP + 1) * MOMENTS;
    printf("#Paraver (01/01/2026 at 00:00):%" PRIu64 "_ns:1(%d):1:%d(", time_of(moments, RANKS - 1), RANKS, RANKS);
    for (int rank = 0; rank < RANKS; rank++) printf(rank ? ",1:1" : "1:1");
    printf("),1\nc:1:1:%d", RANKS);
    for (int rank = 0; rank < RANKS; rank++) printf(":%d", rank + 1);
    puts("");
    for (uint64_t moment = 0; moment < moments; moment++) {
        for (int rank = 0; rank < RANKS; rank++) write_moment(moment, rank);
    }
    for (int rank = 0; rank < RANKS; rank++) {
        printf("2:%d:1:%d:1:%" PRIu64 ":40000001:0\n", rank + 1, rank + 1, time_of(moments, rank));
    }
    return fflush(stdout) != 0;
}
