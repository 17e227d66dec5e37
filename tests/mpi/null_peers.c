// Nothing goes to or comes from MPI_PROC_NULL. The only message is the one that shifts from rank 0 to rank 1.
#include "common.h"

int main(void) {
    MPI_Request requests[4];
    MPI_Message message;
    start();
    send_bytes(1, MPI_PROC_NULL, 1);
    receive_from(MPI_PROC_NULL, 1);

    MPI_Isend(out, 1, MPI_BYTE, MPI_PROC_NULL, 1, WORLD, &requests[0]);
    requests[1] = post_receive(0, MPI_PROC_NULL, 1);
    MPI_Send_init(out, 1, MPI_BYTE, MPI_PROC_NULL, 1, WORLD, &requests[2]);
    MPI_Recv_init(in[1], 1, MPI_BYTE, MPI_PROC_NULL, 1, WORLD, &requests[3]);
    MPI_Startall(2, &requests[2]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[2]);
    MPI_Request_free(&requests[3]);

    MPI_Mprobe(MPI_PROC_NULL, 1, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in[0], 1, MPI_BYTE, &message, MPI_STATUS_IGNORE);

    int to = rank == 0 ? 1 : MPI_PROC_NULL, from = rank == 1 ? 0 : MPI_PROC_NULL;
    MPI_Sendrecv(out, 5, MPI_BYTE, to, 2, in[0], 5, MPI_BYTE, from, 2, WORLD, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
