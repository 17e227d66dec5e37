/* Plants the fault that its argument names. It sleeps for its work, so that it needs no core of its own. */
#include <kymo.h>
#include <mpi.h>
#include <string.h>
#include <unistd.h>

static char buffer[1 << 20];

static void work(const char *region, int milliseconds) {
    kymo_name name = kymo_intern(region);
    kymo_begin(name);
    usleep(1000 * milliseconds);
    kymo_end(name);
}

static void meet(void) {
    int sum = 1;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

static void receive_by(const char *way, int from) {
    MPI_Request request;
    int done = 0;
    if (!strcmp(way, "probed")) {
        MPI_Probe(from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Recv(buffer, 8, MPI_CHAR, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        return;
    }
    MPI_Irecv(buffer, 8, MPI_CHAR, from, 0, MPI_COMM_WORLD, &request);
    while (!strcmp(way, "polled") && !done) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void step(const char *fault, const char *way, int rank, int size) {
    if (!strcmp(fault, "slow")) {
        work("assemble", rank == 2 ? 400 : 100);
        /* The others wait while the slow rank is here, which is not to blame. */
        work("solve", 300);
        meet();
    } else if (!strcmp(fault, "chain")) {
        if (rank == 0) work("prepare", 400);
        else receive_by(way, rank - 1);
        work("forward", 2);
        if (rank + 1 < size) MPI_Send(buffer, 8, MPI_CHAR, rank + 1, 0, MPI_COMM_WORLD);
    } else if (!strcmp(fault, "unready")) {
        if (rank == 1) work("unpack", 400);
        if (rank == 1) MPI_Recv(buffer, sizeof buffer, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        else MPI_Send(buffer, sizeof buffer, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
    } else if (!strcmp(fault, "serial")) {
        if (rank == 0) work("read", 400);
        MPI_Bcast(buffer, 8, MPI_CHAR, 0, MPI_COMM_WORLD);
        work("solve", 50);
    } else if (!strcmp(fault, "uneven")) {
#pragma omp parallel for num_threads(3) schedule(static, 1)
        for (int row = 0; row < 3; row++) work("row", row == 1 ? 450 : 50);
    } else if (!strcmp(fault, "lonely")) {
#pragma omp parallel num_threads(3)
        work("row", 50);
        work("checkpoint", 400);
    } else {
#pragma omp parallel num_threads(2)
        work("solve", 1500);
        meet();
    }
}

int main(int count, char **arguments) {
    int level, rank, size;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int turn = 0; turn < 3; turn++) step(arguments[1], arguments[count - 1], rank, size);
    return MPI_Finalize();
}
