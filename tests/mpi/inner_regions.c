// A reduction whose operation records a region, and then barriers of which each rank may pause for another.
#include "common.h"
#include <kymo.h>

static void add(void *more, void *sum, int *, MPI_Datatype *) {
    kymo_begin_text("add");
    *(int *)sum += *(int *)more;
    kymo_end_text("add");
}

int main(int count, char **) {
    MPI_Op operation;
    int one = 1, sum;
    start();
    MPI_Op_create(add, 1, &operation);
    MPI_Reduce(&one, &sum, 1, MPI_INT, operation, 0, WORLD);
    MPI_Reduce(&one, &sum, 1, MPI_INT, MPI_SUM, 1, WORLD);
    for (int turn = 0; turn < 4; turn++) {
        if (turn == (count > 1 ? 3 * rank : 1)) kymo_pause();
        MPI_Barrier(WORLD);
        kymo_resume();
    }
    return MPI_Finalize();
}
