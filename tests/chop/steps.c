// Six steps inside a region of interest. Messages share one envelope, differ in size, and stay in flight across steps.
#include "../mpi/common.h"
#include <kymo.h>
#include <unistd.h>

enum { STEPS = 6 };

int main(void) {
    start();
    MPI_Comm reversed;
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    int next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks, sum;
    kymo_name all = kymo_intern("all"), step = kymo_intern("step");
    kymo_pause();
    usleep(1000 * (unsigned)rank);
    MPI_Barrier(WORLD);
    kymo_resume();

    kymo_begin(all);
    send_bytes(1 + rank, next, 0);
    for (int number = 1; number <= STEPS; number++) {
        kymo_begin(step);
        send_bytes(100 * number + rank, next, 0);
        send_bytes(100 * number + 10 + rank, next, 0);
        MPI_Request first = post_receive(1, previous, 0), second = post_receive(2, previous, 0);
        MPI_Wait(&second, MPI_STATUS_IGNORE);
        usleep(500 * (unsigned)(rank + 1));
        MPI_Wait(&first, MPI_STATUS_IGNORE);
        int mirror = ranks - 1 - rank, up = (mirror + 1) % ranks, down = (mirror + ranks - 1) % ranks;
        MPI_Sendrecv(out, number, MPI_BYTE, up, 1, in[0], 64, MPI_BYTE, down, 1, reversed, MPI_STATUS_IGNORE);
        // The size tells which round a call belongs to. Its root does not wait for the others.
        MPI_Bcast(in[0], number, MPI_BYTE, 0, WORLD);
        usleep(300);
        MPI_Reduce(&rank, &sum, 1, MPI_INT, MPI_SUM, 0, reversed);
        kymo_counter(kymo_intern("number"), number);
        kymo_end(step);
    }
    receive_from(previous, 0);
    kymo_end(all);

    kymo_pause();
    return MPI_Finalize();
}
