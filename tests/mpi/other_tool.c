// A second PMPI tool, which calls MPI's public functions for its own ends.
#include <mpi.h>
#include <stdio.h>

int MPI_Send(const void *buffer, int count, MPI_Datatype datatype, int peer, int tag, MPI_Comm comm) {
    MPI_Barrier(MPI_COMM_SELF);
    printf("the other tool saw tag %d\n", tag);
    return PMPI_Send(buffer, count, datatype, peer, tag, comm);
}
