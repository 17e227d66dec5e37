// Ranks wait for each other in every way, by a seed. The second argument is how many of the ways are used.
#include <kymo.h>
#include <mpi.h>
#include <stdlib.h>

static void work(const char *name, unsigned length) {
    kymo_begin_text(name);
    for (uint64_t end = kymo_now() + length % 20000; kymo_now() < end;) {}
    kymo_end_text(name);
}

int main(int count, char **arguments) {
    int rank, ranks, level;
    MPI_Init_thread(&count, &arguments, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Comm pair;
    MPI_Comm_split(MPI_COMM_WORLD, rank / 2, 0, &pair);
    MPI_Request open = MPI_REQUEST_NULL;
    static char data[2][1000];
    unsigned shared = atoi(arguments[1]), own = shared + 7919 * (rank + 1);
    for (int step = 0; step < 3000; step++) {
        work((const char *[]){"flux", "limit", "update"}[rand_r(&own) % 3], rand_r(&own));
        int from = rand_r(&shared) % ranks, to = (from + 1 + rand_r(&shared) % (ranks - 1)) % ranks;
        switch (rand_r(&shared) % atoi(arguments[2])) {
        case 0:
            if (rank == from) MPI_Ssend(data[0], 1000, MPI_BYTE, to, 0, MPI_COMM_WORLD);
            if (rank == to) MPI_Recv(data[1], 1000, MPI_BYTE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            break;
        case 1: MPI_Barrier(pair); break;
        case 2: MPI_Bcast(data[0], 8, MPI_BYTE, from, MPI_COMM_WORLD); break;
        case 3: MPI_Barrier(MPI_COMM_WORLD); break;
        case 4: open == MPI_REQUEST_NULL ? MPI_Ibarrier(MPI_COMM_WORLD, &open) : MPI_Wait(&open, MPI_STATUS_IGNORE); break;
        default:
#pragma omp parallel num_threads(2)
        {
            work("rows", kymo_now());
#pragma omp barrier
            work("columns", kymo_now());
        }
        }
    }
    MPI_Wait(&open, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
