/* Three ranks of two threads, with regions, messages, polls and collectives on several communicators. */
#include <kymo.h>
#include <mpi.h>
#include <unistd.h>

static void descend(kymo_name name, int depth) {
    kymo_begin(name);
    if (depth > 0) descend(name, depth - 1);
    kymo_end(name);
}

int main(void) {
    int level, rank, out[8] = {0}, in[3][8], done = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm backwards, side, across;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &backwards);
    MPI_Comm_split(MPI_COMM_WORLD, rank == 2, rank, &side);
    MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, rank == 2 ? 0 : 2, 99, &across);

    kymo_name step = kymo_intern("step"), work = kymo_intern("work"), residual = kymo_intern("residual");
    for (int turn = 0; turn < 3; turn++) {
        kymo_begin(step);
#pragma omp parallel num_threads(2)
        descend(work, 2);
        MPI_Sendrecv(out, 2, MPI_INT, (rank + 1) % 3, 1, in[0], 8, MPI_INT, (rank + 2) % 3, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Bcast(out, 4, MPI_INT, turn, backwards);
        MPI_Allreduce(out, in[0], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        kymo_counter(residual, 0.5 / (turn + 1));
        kymo_end(step);
    }

    /* Rank 0 is the last of `backwards`. It finishes its receives in another order than it posts them. */
    if (rank == 0) {
        MPI_Request first, second;
        MPI_Irecv(in[1], 8, MPI_INT, 0, 2, backwards, &first);
        MPI_Irecv(in[2], 8, MPI_INT, 0, 2, backwards, &second);
        while (!done) MPI_Test(&second, &done, MPI_STATUS_IGNORE);
        MPI_Wait(&first, MPI_STATUS_IGNORE);
    } else if (rank == 2) {
        usleep(20000);
        MPI_Send(out, 3, MPI_INT, 2, 2, backwards);
        MPI_Send(out, 5, MPI_INT, 2, 2, backwards);
    }
    MPI_Bcast(out, 1, MPI_INT, rank == 2 ? 1 : rank == 1 ? MPI_ROOT : MPI_PROC_NULL, across);
    return MPI_Finalize();
}
