// Threads pass request handles among themselves as fast as MPI frees them. Each has a communicator and a tag.
#include "common.h"
#include <pthread.h>

enum { THREADS = 4, ROUNDS = 500 };

static MPI_Comm parents[THREADS];

// Each thread sends to its own rank, so that none spins for long on a machine with few cores.
static void *work(void *argument) {
    int thread = (int)(long)argument;
    MPI_Comm comm;
    MPI_Comm_dup(parents[thread], &comm);
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Request requests[2];
        MPI_Irecv(in[thread], sizeof in[0], MPI_BYTE, rank, MPI_ANY_TAG, comm, &requests[0]);
        MPI_Isend(out, round, MPI_BYTE, rank, thread, comm, &requests[1]);
        if (round % 2) {
            MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
        }
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Sendrecv_replace(in[thread], 1000 + thread, MPI_BYTE, 1 - rank, 0, 1 - rank, 0, comm, MPI_STATUS_IGNORE);
    MPI_Comm_free(&comm);
    return NULL;
}

int main(void) {
    pthread_t threads[THREADS];
    start_with(MPI_THREAD_MULTIPLE);
    for (int thread = 0; thread < THREADS; thread++) {
        MPI_Comm_dup(WORLD, &parents[thread]);
    }
    for (long i = 0; i < THREADS; i++) {
        CHECK(pthread_create(&threads[i], NULL, work, (void *)(rank == 0 ? i : THREADS - 1 - i)) == 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    return MPI_Finalize();
}
