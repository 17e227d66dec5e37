// What MPI 4 added. With an argument, it uses only a session.
#include "common.h"

static void use_session(void) {
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Sendrecv_replace(out, 10, MPI_BYTE, 1 - rank, 1, 1 - rank, 1, comm, MPI_STATUS_IGNORE);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
}

int main(int count, __attribute__((unused)) char **words) {
    if (count > 1) {
        use_session();
        return 0;
    }
    MPI_Request requests[2];
    MPI_Datatype huge;
    start();
    int peer = 1 - rank;
    MPI_Irecv_c(in[0], 100, MPI_BYTE, peer, 1, WORLD, &requests[0]);
    MPI_Send_c(out, 10, MPI_BYTE, peer, 1, WORLD);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Allgatherv_c(out, 1 + rank, MPI_INT, in[0], (MPI_Count[]){1, 2}, (MPI_Aint[]){0, 1}, MPI_INT, WORLD);
    MPI_Type_contiguous_c(3000000000, MPI_BYTE, &huge);
    MPI_Type_free(&huge);

    MPI_Isendrecv(out, 20, MPI_BYTE, peer, 2, in[0], 20, MPI_BYTE, peer, 2, WORLD, &requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);

    MPI_Bcast_init(out, 3, MPI_INT, 1, WORLD, MPI_INFO_NULL, &requests[0]);
    for (int round = 0; round < 2; round++) {
        MPI_Start(&requests[0]);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&requests[0]);

    MPI_Psend_init(out, 3, 5, MPI_SHORT, peer, 3, WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(in[0], 3, 5, MPI_SHORT, peer, 3, WORLD, MPI_INFO_NULL, &requests[1]);
    MPI_Startall(2, requests);
    MPI_Pready_range(0, 2, requests[0]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    return MPI_Finalize();
}
