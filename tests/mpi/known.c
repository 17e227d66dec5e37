// A known number of calls and bytes on two ranks. known.F90 and known.py make the same.
#include "common.h"

int main(void) {
    int flag, index, done, indices[2], data[16] = {0}, back[16], exposed[16] = {0};
    MPI_Comm comm;
    MPI_Datatype triple;
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Status status;
    MPI_Message message;
    MPI_Win window;
    MPI_File file;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    // It reverses the ranks, so each one's peer has its own number in the world.
    MPI_Comm_split(WORLD, 0, -rank, &comm);
    MPI_Comm_set_name(comm, "reversed");
    int peer = rank;
    MPI_Type_contiguous(3, MPI_INT, &triple);
    MPI_Type_commit(&triple);

    for (int poll = 0; poll < 1000; poll++) {
        MPI_Iprobe(peer, 99, comm, &flag, MPI_STATUS_IGNORE);
    }
    if (rank == 0) {
        for (int tag = 1; tag <= 5; tag++) {
            MPI_Send(data, tag, triple, peer, tag, comm);
        }
    } else {
        MPI_Recv(back, 16, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
        MPI_Irecv(back, 16, MPI_INT, peer, MPI_ANY_TAG, comm, &requests[1]);
        MPI_Waitany(2, requests, &index, &status);
        CHECK(status.MPI_TAG == 2);
        MPI_Irecv(back, 16, MPI_INT, peer, 3, comm, &requests[0]);
        MPI_Waitsome(2, requests, &done, indices, MPI_STATUSES_IGNORE);
        MPI_Mprobe(peer, 4, comm, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(back, 16, MPI_INT, &message, MPI_STATUS_IGNORE);
        MPI_Recv_init(back, 16, MPI_INT, peer, 5, comm, &requests[0]);
        MPI_Start(&requests[0]);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
        MPI_Request_free(&requests[0]);
    }
    MPI_Irecv(back, 16, MPI_INT, peer, 6, comm, &requests[0]);
    MPI_Isend(data, 6, MPI_INT, peer, 6, comm, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Sendrecv(data, 7, MPI_INT, peer, 7, back, 16, MPI_INT, peer, 7, comm, MPI_STATUS_IGNORE);
    MPI_Send(data, 1, MPI_INT, MPI_PROC_NULL, 0, comm);

    MPI_Bcast(data, 2, triple, 0, comm);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, back, 2, MPI_INT, comm);
    MPI_Datatype types[2] = {MPI_INT, triple}, own_types[2] = {types[1 - rank], types[1 - rank]};
    MPI_Alltoallw(data, (int[]){1, 1}, (int[]){0, 16}, types, back, (int[]){1, 1}, (int[]){0, 16}, own_types, comm);

    MPI_Win_create(exposed, sizeof exposed, sizeof(int), MPI_INFO_NULL, comm, &window);
    MPI_Win_fence(0, window);
    MPI_Put(data, 1, triple, peer, 0, 3, MPI_INT, window);
    MPI_Get(back, 2, MPI_INT, peer, 4, 2, MPI_INT, window);
    MPI_Fetch_and_op(data, &index, MPI_INT, peer, 8, MPI_NO_OP, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);

    MPI_File_open(MPI_COMM_SELF, rank ? "one" : "zero", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_write(file, data, 3, triple, MPI_STATUS_IGNORE);
    MPI_File_read_at(file, 16, back, 16, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    MPI_Comm_free(&comm);
    return MPI_Finalize();
}
